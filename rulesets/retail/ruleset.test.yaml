# What the agent must keep doing. Tools are mocked, and `model` lists what a model answers, so this needs neither.
tests:
  # FIXED STEPS
  - name: a customer signs in and cancels an order
    tools: &shop
      sign_in_by_email: {returns: ada}
      sign_in_by_name: {returns: ada}
      get_customer: &ada
        returns:
          id: ada
          name: Ada Sample
          email: ada@example.com
          address: &home {street: 1 Alder Lane, unit: "", city: Salem, state: OR, zip: "97301", country: USA}
          payment_methods:
            - {id: visa, kind: credit_card, label: Visa 4242, balance: null}
            - {id: paypal, kind: paypal, label: PayPal, balance: null}
            - {id: gift, kind: gift_card, label: Gift card, balance: 52.5}
            - {id: spent, kind: gift_card, label: Old gift card, balance: 3.49}
            - {id: small, kind: gift_card, label: Small gift card, balance: 3.5}
          orders: [A1001, A1002]
      get_order: &pending
        returns: &order
          id: A1001
          customer_id: ada
          status: pending
          address: *home
          items:
            - &mug {id: mug-blue, product_id: mug, label: Blue mug, price: 12.5}
            - &lamp {id: lamp, product_id: lamp, label: Desk lamp, price: 40}
          total: 52.5
          paid_with: visa
          payments: []
          tracking: []
          cancelled_because: null
          request: null
      list_variants:
        returns:
          - {<<: *mug, available: true}
          - &green {id: mug-green, product_id: mug, label: Green mug, price: 12.5, available: false}
          - &large {id: mug-large, product_id: mug, label: Large mug, price: 16, available: true}
      quote_swap: {returns: {swaps: [{old: *mug, new: *large}], difference: 3.5}}
      get_pending_order: *pending
      get_delivered_order: *pending
      cancel_order: *pending
      change_order_address: *pending
      change_payment: *pending
      change_items: *pending
      exchange_items: *pending
      return_items: *pending
      change_home_address: *ada
    turns:
      - say: cancel my order
        expect: {reply: "What is your email address, or else your full name?", calls: []}
      - say: It's ada@example.com
        expect: {reply: "Which order?\n1. A1001\n2. A1002"}
      - say: the first one
      - say: I ordered by mistake
        expect: {status: waiting, reply_contains: "Cancel order A1001 (ordered by mistake)? You get $52.50 back"}
      - say: "yes"
        expect:
          reply: Order A1001 is cancelled.
          calls:
            - get_customer
            - get_order
            - get_pending_order
            - {call: cancel_order, with: {order_id: A1001, reason: ordered by mistake}}
      - say: order status of A1001, for bo@example.com
        expect: {reply: "Order A1001: pending.", calls: [get_customer, get_customer, get_order]}

  - name: in Chinese, by name and zip code, and a no stops it
    tools: *shop
    turns:
      - say: 取消订单 A1001
      - say: Ada Sample
      - say: "97301"
        expect: {reply: "请问取消的原因是什么？\n1. 不想要了\n2. 拍错了"}
      - say: 不想要了
        expect: {reply_contains: 确认取消订单 A1001（不想要了）吗？}
      - say: 不用了
        expect: {status: cancelled, calls: []}
      - say: 查订单 A1001
        expect: {reply: 订单 A1001：待发货。}

  - name: a stranger is not signed in
    tools: {sign_in_by_email: {fails: not_found}, sign_in_by_name: {fails: not_found}}
    turns:
      - {say: track A1001 for who@example.com, expect: &unknown {reply: I can't find that in our records.}}
      - say: track A1001
      - say: No Body
      - {say: "00000", expect: *unknown}

  - name: an item of a pending order is changed, with a gift card that just covers it
    tools: *shop
    turns:
      - say: swap something in A1001 for ada@example.com
      - say: the mug
        expect: {reply: "What would you like instead?\n1. Blue mug ($12.50)\n2. Large mug ($16.00)"}
      - say: large
      - say: "no"
      - say: small
        expect: {reply_contains: "Blue mug → Large mug.\nYou pay $3.50, by Small gift card."}
      - {say: "yes", expect: {reply: Order A1001 is changed.}}

  - name: an item of a delivered order is exchanged
    tools: &after_delivery
      <<: *shop
      get_order: {returns: {<<: *order, status: delivered}}
    turns:
      - say: exchange A1001 for ada@example.com
      - say: mug
      - say: large
      - say: "no"
      - {say: old, expect: {reply: There isn't enough on that gift card.}}
      - say: exchange A1001
      - say: mug
      - say: large
      - say: "no"
      - say: PayPal
      - {say: "yes", expect: &done {status: resolved, reply_contains: how to send the goods back}}

  - name: two items are returned together
    tools: *after_delivery
    turns:
      - say: return A1001 for ada@example.com
      - say: mug
      - say: "yes"
      - say: lamp
      - say: "no"
      - {say: Visa, expect: {reply_contains: "Blue mug; Desk lamp.\nThe refund goes to Visa 4242."}}
      - {say: "yes", expect: *done}

  - name: a gift card that just covers the order can pay for it
    tools: *shop
    turns:
      - say: change payment of A1001 for ada@example.com
      - {say: "3", expect: {reply_contains: "Pay $52.50 for order A1001 with Gift card?"}}
      - {say: "yes", expect: {reply: The payment is changed.}}

  - name: the home address is changed
    tools: *shop
    turns:
      - say: I moved. This is ada@example.com
      - say: 9 Cedar Way
      - say: Bend
      - say: OR
      - say: "97701"
      - {say: USA, expect: {reply: "Make this your home address? 9 Cedar Way, Bend, OR, 97701, USA"}}
      - {say: "yes", expect: {calls: [get_customer, {call: change_home_address, with: {customer_id: ada}}]}}

  - name: an order goes to another address, unless it ships before the yes
    tools:
      <<: *shop
      get_order: [*pending, *pending, *pending, *pending, *pending, &shipped {returns: {<<: *order, status: shipped}}]
    fields: {street: 9 Cedar Way, city: Bend, state: OR, zip: "97701", country: USA}
    turns:
      - say: new delivery address for A1001, ada@example.com
      - {say: "yes", expect: {reply: The address is changed.}}
      - say: new delivery address for A1001
      - {say: "yes", expect: &too_late {status: resolved, reply: Order A1001 can no longer be changed or cancelled.}}

  - name: a shipped order can't be touched
    tools: {<<: *shop, get_order: *shipped}
    turns:
      - {say: cancel A1001 for ada@example.com, expect: *too_late}
      - {say: change payment of A1001, expect: *too_late}
      - {say: new delivery address for A1001, expect: *too_late}
      - {say: return A1001, expect: &not_delivered {reply_contains: Order A1001 can't be returned or exchanged.}}
      - {say: exchange A1001, expect: *not_delivered}

  - name: another customer's order is not even read
    tools: *shop
    turns:
      - say: track B2001 for ada@example.com
        expect: &not_yours {reply: I can't find order B2001 in your account.}
      - {say: exchange B2001, expect: {<<: *not_yours, calls: [get_customer, get_customer]}}

  - name: the order's own method, and a gift card with too little on it, are refused
    tools: *shop
    turns:
      - say: change payment of A1001 for ada@example.com
      - {say: Visa, expect: {reply: The order is already paid that way.}}
      - say: change payment of A1001
      - {say: small, expect: &too_little {reply_contains: There isn't enough on that gift card.}}
      - say: swap something in A1001
      - say: mug
      - say: large
      - say: "no"
      - {say: old, expect: *too_little}

  - name: a refund goes to no other card or account
    tools: *after_delivery
    turns:
      - say: return A1001 for ada@example.com
      - say: mug
      - say: "no"
      - {say: PayPal, expect: {reply: "A refund goes back the way you paid, or onto one of your gift cards."}}

  - name: a person takes over when asked for, or when the shop's system fails
    tools: {<<: *shop, cancel_order: {fails: closed}}
    turns:
      - say: cancel A1001 for ada@example.com
      - {say: a real person please, expect: {route: person, status: escalated}}
      - say: cancel A1001
      - say: "1"
      - {say: "yes", expect: {status: escalated, reply: Let me pass you to a person who can help.}}

  # THE MODEL, which meets the same guards
  - name: with no model, the fixed steps are offered
    turns:
      - {say: hello, expect: {status: resolved, reply_contains: cancel my order}}
      - {say: 你好, expect: {reply_contains: 取消订单}}

  - name: a model that fails with work under way leaves it to a person
    tools: *shop
    turns:
      - say: I am ada@example.com, what did I buy?
        model: [{call: sign_in_by_email}, {call: get_customer}]
        expect: {status: escalated}

  - name: a model must sign one customer in, and only one
    tools: *shop
    turns:
      - say: what do you sell?
        model: [{call: list_products}, Who are you?]
        expect: {reply_contains: Please sign in first, calls: []}
      - say: ada@example.com
        model: [&ada_signs_in {call: sign_in_by_email, with: {email: ada@example.com}}, Hello.]
      - say: now I am Bo
        model: [{call: sign_in_by_email, with: {email: bo@example.com}}, Sorry.]
        expect: &one_customer {reply_contains: only one customer, calls: []}
      - say: Bo Sample, I said
        model: [{call: sign_in_by_name, with: {name: Bo Sample, zip: "74103"}}, Sorry.]
        expect: *one_customer
      - say: this is no good
        model: [{call: go_to_person}]
        expect: {status: escalated}

  - name: a model can't bend the rules for a pending order
    tools:
      <<: *shop
      quote_swap: &bad_quotes
        - {returns: {swaps: [{old: *mug, new: {<<: *lamp, available: true}}], difference: 27.5}}
        - {returns: {swaps: [{old: *mug, new: {<<: *mug, available: true}}], difference: 0}}
        - {returns: {swaps: [{old: *mug, new: *green}], difference: 0}}
        - &to_large {returns: {swaps: [{old: *mug, new: *large}], difference: 3.5}}
        - *to_large
        - *to_large
    turns:
      - say: it is cheaper elsewhere
        model: [*ada_signs_in, {call: cancel_order, with: {order_id: A1001, reason: cheaper elsewhere}}, Sorry.]
        expect: {reply_contains: only if it is no longer needed}
      - say: use my friend's card
        model: [{call: change_payment, with: {order_id: A1001, payment_method_id: bo-visa}}, Sorry.]
        expect: &not_your_card {reply_contains: That payment method isn't in your account.}
      - say: make both mugs large
        model:
          - call: change_items
            with:
              <<: &swap {order_id: A1001, item_ids: [mug-blue], new_item_ids: [mug-large], payment_method_id: visa}
              item_ids: [mug-blue, mug-blue]
          - Sorry.
        expect: &not_in_order {reply_contains: Please choose from the items in order A1001.}
      - say: change nothing
        model: [{call: change_items, with: {<<: *swap, item_ids: [], new_item_ids: []}}, Sorry.]
        expect: *not_in_order
      - say: two for one
        model: [{call: change_items, with: {<<: *swap, new_item_ids: [mug-large, mug-large]}}, Sorry.]
        expect: {reply_contains: Each item needs one replacement.}
      - say: a lamp for the mug
        model: [{call: change_items, with: {<<: *swap, new_item_ids: [lamp]}}, Sorry.]
        expect: &other_variant {reply_contains: only for a different variant of the same product}
      - say: the same mug again
        model: [{call: change_items, with: {<<: *swap, new_item_ids: [mug-blue]}}, Sorry.]
        expect: *other_variant
      - say: a green one
        model: [{call: change_items, with: {<<: *swap, new_item_ids: [mug-green]}}, Sorry.]
        expect: &sold_out {reply_contains: "This is out of stock: Green mug."}
      - say: a large one, on my friend's card
        model: [{call: change_items, with: {<<: *swap, payment_method_id: bo-visa}}, Sorry.]
        expect: *not_your_card
      - say: on my own, then
        model: [{call: change_items, with: *swap}]
        expect: &asks {status: waiting, reply_contains: "Is that every item, and shall I go ahead?"}

  - name: a model can't bend the rules for an exchange
    tools: {<<: *after_delivery, quote_swap: *bad_quotes}
    turns:
      - say: a lamp for the mug
        model: [*ada_signs_in, {call: exchange_items, with: {<<: *swap, new_item_ids: [lamp]}}, Sorry.]
        expect: *other_variant
      - say: the same mug again
        model: [{call: exchange_items, with: {<<: *swap, new_item_ids: [mug-blue]}}, Sorry.]
        expect: *other_variant
      - say: a green one
        model: [{call: exchange_items, with: {<<: *swap, new_item_ids: [mug-green]}}, Sorry.]
        expect: *sold_out
      - say: a large one, on my friend's card
        model: [{call: exchange_items, with: {<<: *swap, payment_method_id: bo-visa}}, Sorry.]
        expect: *not_your_card
      - say: on my old gift card
        model: [{call: exchange_items, with: {<<: *swap, payment_method_id: spent}}, Sorry.]
        expect: *too_little
      - say: on the small one
        model: [{call: exchange_items, with: {<<: *swap, payment_method_id: small}}]
        expect: *asks

  - name: a model returns only what is in the order, and may refund to a gift card
    tools: *after_delivery
    turns:
      - say: take both mugs back
        model:
          - *ada_signs_in
          - {call: return_items, with: {order_id: A1001, item_ids: [mug-blue, mug-blue], payment_method_id: gift}}
          - Sorry.
        expect: *not_in_order
      - say: take nothing back
        model: [{call: return_items, with: {order_id: A1001, item_ids: [], payment_method_id: gift}}, Sorry.]
        expect: *not_in_order
      - say: take one mug back
        model: [{call: return_items, with: {order_id: A1001, item_ids: [mug-blue], payment_method_id: gift}}]
        expect: {reply_contains: The refund goes to Gift card.}
      - say: "yes"
        model: [It is on its way.]
        expect: {calls: [get_customer, get_order, get_delivered_order, return_items]}
