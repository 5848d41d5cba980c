ruleloop: 1
name: every_step
fields:
  name: {type: string, ask: Name?}
  count: {type: integer, default: 0}
  spare: string
models: {main: {provider: steady, model: m}}
memory: {conversations: 1d}
knowledge:
  greeting:
    rules:
      - {when: count > 1, then: many}
    otherwise: few
tools:
  read: {action: effect, repeatable: true}
  write: {action: effect, confirm: false}
  broken: {action: effect, config: {fail: down}, fallback: write}
  hopeless: {action: effect, config: {fail: down}}
  guarded:
    action: effect
    before: [{call: read, with: {label: guard}, into: seen}]
    requires: seen.label = "guard"
    confirm: Really?
  push: {action: effect, with: {label: push}}
routes:
  - name: main
    keywords: [go]
    when: name IS NOT NULL
    do:
      - reply: Hello {name}.
      - {call: write, with: {label: first}, into: earliest}
      - set: {spare: "{earliest.label}"}
      - while: count < 2
        do:
          - set: {count: "{count + 1}"}
          - {call: write, with: {label: "while {count}"}}
          - {call: read, with: {label: "read {count}"}}
      - {decide: greeting, into: size}
      - forget: spare
      - if: size = "many" AND spare IS NULL
        then:
          - {call: broken, with: {label: fallback}}
          - call: hopeless
            with: {label: hopeless}
            on_error: [{reply: "Failed: {task.error}."}]
      - for_each: [1, 2]
        as: outer
        do:
          - for_each: [1, 2, 3]
            as: inner
            parallel: 2
            do:
              - {call: write, with: {label: "item {outer}.{inner}"}, into: item}
              - reply: "{item.label}"
            collect: "{item.label}"
            into: labels
      - {run: nested, with: {count: 2}, collect: "{count}", into: depth}
      - {call: guarded, with: {label: guarded}}
      - {generate: Say something.}
      - {agent: Write twice., tools: [write]}
      - confirm: Wait for it?
      - wait: 1h
      - {search: memory, into: past}
      - {call: write, with: {label: woken}}
      - {wait_for: paid, into: payment}
      - {call: write, with: {label: "paid {payment.sum}"}}
      - reply: "{labels}; {depth}; {earliest.label}"
      - end: resolved
  - name: introduce
    keywords: [go]
    do:
      - {call: write, with: {label: introduce}}
      - ask: name
      - reroute: true
  - name: nested
    do:
      - {call: write, with: {label: "nested {count}"}}
      - if: count > 0
        then: [{run: nested, with: {count: "{count - 1}"}}]
routing: {notify: push}
