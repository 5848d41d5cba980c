ruleloop: 1
name: front
fields:
  amount: number
  tier: {type: [basic, vip], default: basic}
  item: {type: string, extract: 'item (\w+)', ask: Which item?}
  pin: {type: string, extract: 'pin (\d+)', mask: true, keep: session}
  city: {type: string, extract: 'from (\w+)', keep: user, confirm: false}
filters:
  - {name: injection, terms: [system prompt], then: block, reply: Not that.}
  - {name: promise, scan: output, terms: [guaranteed], then: block, reply: I cannot say.}
knowledge:
  fees:
    rules:
      - {name: exact, when: amount * 3 = 59.7, then: exactly}
      - {name: big, when: amount > 100 OR tier = "vip", then: free}
    otherwise: standard
  运费:
    rules:
      - {name: late, when: today() > date("2030-01-01"), then: 2}
    otherwise: 1
tools:
  buy: {action: act, confirm: "Buy {item}?"}
  ship: {action: act, confirm: "Ship {item}?"}
  ring: {action: act, confirm: false}
  open_ticket: {action: ticket, confirm: false}
models:
  writer: {provider: scripted, model: any}
routes:
  - name: buy
    keywords: [buy]
    do:
      - {call: buy, with: {what: "{item}"}}
      - {call: ship, with: {what: "ship {item}"}}
      - reply: Bought {item}.
  - {name: ring, keywords: [ring], do: [{call: ring, with: {what: "{item}"}}, {reply: Rang.}]}
  - name: ticket
    keywords: [ticket]
    do: [{call: open_ticket, with: {what: "{item}"}, into: ticket}, {confirm: Show it?}, {reply: "Ticket {ticket}"}]
  - {name: fee, keywords: [fee], do: [{decide: fees, into: fee}, {reply: "{fee}"}]}
  - {name: soon, keywords: [soon], do: [{reply: Wait.}, {wait: 50ms}, {reply: Now.}]}
  - {name: pay, keywords: [pay], do: [{wait_for: paid, into: payment}, {reply: "Got {payment.sum}."}]}
  - {name: write, keywords: [write], do: [{generate: "{message.text}", model: writer}]}
  - {name: hello, keywords: [hello], do: [{reply: "Hello, {tier}."}]}
  - {name: home, keywords: [home], do: [{reply: "{city}"}]}
breakers:
  - {name: abuse, count: injection, per: address, threshold: 2, within: 1h, cooldown: 1h, then: block}
