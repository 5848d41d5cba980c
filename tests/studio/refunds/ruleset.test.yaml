tests:
  - name: opened goods stay with the customer
    decide: refund_policy
    fields: {reason: opened}
    expect: {value: {allowed: false}}
  - name: a month is too late
    now: 2027-04-01T09:00
    turns:
      - say: refund A1001
      - {say: unwanted, expect: {reply: "Sorry, the time for a refund has passed."}}
