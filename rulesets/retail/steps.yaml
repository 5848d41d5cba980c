# Fixed conversations. They gather what a tool needs and call it. What is allowed is decided in policy.yaml.

fields: # each is asked for when a step first needs it
  email:
    type: string
    extract: '[A-Za-z0-9._%+-]+@[A-Za-z0-9-]+(?:\.[A-Za-z0-9-]+)+'
  name:
    type: string
    ask: {en: "What is your email address, or else your full name?", zh: 请问您的邮箱是什么？也可以告诉我您的姓名。}
  home_zip:
    type: string
    extract: '\d{5}'
    ask: {en: What is your zip code?, zh: 请问您的邮编是多少？}
  order_id:
    type: string
    extract: '[A-Z]\d{4}'
    choose: "{customer.orders}"
    ask: {en: Which order?, zh: 请问是哪个订单？}
  reason:
    type: string
    choose: "{keys(cancel_reasons)}"
    show: "{cancel_reasons[it] if message.language = 'zh' else it}"
    ask: {en: Why are you cancelling it?, zh: 请问取消的原因是什么？}
  item:
    type: object
    choose: "{order.items}"
    show: "{it.label}"
    ask: {en: Which item?, zh: 请问是哪件商品？}
  new_item:
    type: object
    choose: "{[it for it in variants if it.available]}"
    show: "{it.label} (${fixed(it.price, 2)})"
    ask: {en: What would you like instead?, zh: 请问想换成哪一款？}
  more_items:
    type: boolean
    ask: {en: Any other item from this order?, zh: 这个订单还有其他商品要办理吗？}
  item_ids: {type: array, default: []}
  new_item_ids: {type: array, default: []}
  payment:
    type: object
    choose: "{customer.payment_methods}"
    show: "{it.label}"
    ask: {en: Which payment method?, zh: 请问用哪种支付方式？}
  street:
    type: string
    ask: {en: "What is the new street address, with any apartment number?", zh: 请问新地址的街道和门牌号是什么？}
  city:
    type: string
    ask: {en: Which city?, zh: 哪个城市？}
  state:
    type: string
    ask: {en: Which state?, zh: 哪个州或省？}
  zip:
    type: string
    ask: {en: Which zip code?, zh: 邮编是多少？}
  country:
    type: string
    ask: {en: Which country?, zh: 哪个国家？}
  statuses: # in Chinese
    type: object
    value:
      pending: 待发货
      items changed: 商品已修改，待发货
      shipped: 已发货
      delivered: 已签收
      cancelled: 已取消
      being returned: 退货中
      being exchanged: 换货中

routes:
  - name: cancel
    keywords: [cancel, 取消]
    do:
      - &sign_in {run: sign_in, collect: "{customer}", into: customer}
      - {call: get_pending_order, on_error: &stop [run: stop]}
      - {call: cancel_order, on_error: *stop}
      - reply: {en: "Order {order.id} is cancelled.", zh: "订单 {order.id} 已取消。"}

  - name: swap_items
    keywords: [exchange, swap, change an item, change the items, 换货, 换成, 修改商品]
    do:
      - *sign_in
      - {call: get_order, on_error: *stop}
      - if: order.status != "pending" # a refusal comes before the questions
        then:
          - {call: get_delivered_order, on_error: *stop}
      - while: len(item_ids) = 0 OR more_items
        do:
          - call: list_variants
            with: {product_id: "{item.product_id}"}
            into: variants
          - set:
              item_ids: "{item_ids + [item.id]}"
              new_item_ids: "{new_item_ids + [new_item.id]}"
          - forget: item
          - forget: new_item
          - forget: more_items
      - if: order.status = "pending"
        then:
          - {call: change_items, with: &paid {payment_method_id: "{payment.id}"}, on_error: *stop}
          - reply: {en: "Order {order.id} is changed.", zh: "订单 {order.id} 已修改。"}
        else:
          - {call: exchange_items, with: *paid, on_error: *stop}
          - reply: &send_back
              en: Done. You will get an email that says how to send the goods back.
              zh: 已办理，寄回方式将通过邮件告知您。

  - name: return
    keywords: [return, refund, send back, 退货, 退款]
    do:
      - *sign_in
      - {call: get_delivered_order, on_error: *stop}
      - while: len(item_ids) = 0 OR more_items
        do:
          - set: {item_ids: "{item_ids + [item.id]}"}
          - forget: item
          - forget: more_items
      - {call: return_items, with: *paid, on_error: *stop}
      - reply: *send_back

  - name: payment
    keywords: [payment, pay with, 支付方式, 付款方式]
    do:
      - *sign_in
      - {call: get_pending_order, on_error: *stop}
      - {call: change_payment, with: *paid, on_error: *stop}
      - reply: {en: The payment is changed., zh: 支付方式已修改。}

  - name: home_address
    keywords: [home address, default address, I moved, I have moved, 默认地址, 搬家]
    do:
      - *sign_in
      - call: change_home_address
        with: &new_address
          address: {street: "{street}", unit: "", city: "{city}", state: "{state}", zip: "{zip}", country: "{country}"}
      - reply: &address_changed {en: The address is changed., zh: 地址已修改。}

  - name: order_address
    keywords: [delivery address, shipping address, 收货地址]
    do:
      - *sign_in
      - {call: get_pending_order, on_error: *stop}
      - {call: change_order_address, with: *new_address, on_error: *stop}
      - reply: *address_changed

  - name: order_status
    keywords: [order status, where is my order, track, 查订单, 订单状态, 物流]
    do:
      - *sign_in
      - {call: get_order, on_error: *stop}
      - reply:
          en: "Order {order.id}: {order.status}."
          zh: 订单 {order.id}：{statuses[order.status]}。

  # The routes above run these two by name.
  - name: sign_in
    do:
      - if: customer_id = "" AND email IS NULL
        then:
          - ask: name # an email address in the answer fills `email`
      - if: customer_id = ""
        then:
          - if: email IS NULL
            then:
              - {call: sign_in_by_name, with: {zip: "{home_zip}"}, on_error: *stop}
            else:
              - {call: sign_in_by_email, on_error: *stop}
      - call: get_customer

  - name: stop
    do:
      - if: task.reason = "refused" # the guard has said why
        then:
          - end: resolved
      - if: task.error = "not_found"
        then:
          - reply: {en: I can't find that in our records., zh: 没有查到相关记录。}
          - end: resolved
      - end: escalated
