fields:
  weight: number
  region: [mainland, overseas]
