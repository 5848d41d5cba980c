tests:
  - name: opened goods stay with the customer
    decide: return_policy
    fields: {reason: opened}
    expect: {value: {allowed: false}}
  - name: asks before booking
    now: 2027-03-02T09:00
    user: u1
    tools:
      book_pickup: {returns: {ok: true}}
    turns:
      - {say: return A1234, expect: {reply: "Why are you returning it?", calls: [find_order]}}
      - {say: it's damaged, expect: {status: waiting, calls: []}}
      - {say: "yes", expect: {status: resolved, reply: Pickup booked.}}
