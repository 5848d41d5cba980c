# The shop's policy. Every call, from a fixed step or from a model, passes its tool's `before`, `requires` and `confirm`.
# `&name` labels a part, and `*name` uses it again.

fields:
  # Empty until someone signs in. Only the two sign-in tools can write it.
  customer_id: {type: string, default: "", keep: session}
  cancel_reasons: # each with its Chinese
    type: object
    value: {no longer needed: 不想要了, ordered by mistake: 拍错了}

tools:
  # SIGNING IN. A conversation serves one customer.
  sign_in_by_email:
    description: Sign the customer in by their email address.
    action: retail_find_by_email
    requires: &nobody_yet
      that: customer_id = ""
      else:
        en: You are already signed in, and I can serve only one customer in a conversation.
        zh: 您已登录，一次对话只能为一位顾客服务。
    into: customer_id

  sign_in_by_name:
    description: Sign the customer in by their full name and the zip code of their home address.
    action: retail_find_by_name
    requires: *nobody_yet
    into: customer_id

  # LOOKING THINGS UP. A tool in `before` brings its own guards, so each of these builds on the one above.
  get_customer:
    description: The signed-in customer's profile, payment methods and order ids.
    action: retail_customer
    with: {customer_id: "{customer_id}"} # pinned: no step or model can name another
    requires:
      that: customer_id != ""
      else:
        en: Please sign in first, with your email address or with your name and zip code.
        zh: 请先登录：提供邮箱，或姓名和邮编。
    into: customer

  list_products:
    description: The name and id of every product.
    action: retail_products
    before: get_customer

  list_variants:
    description: The items that a product comes as, with their prices and whether they are in stock.
    action: retail_variants
    before: get_customer

  get_order:
    description: One of the customer's orders.
    action: retail_order
    before: get_customer
    requires:
      that: args.order_id IN customer.orders
      else:
        en: I can't find order {args.order_id} in your account.
        zh: 您的账户下没有订单 {args.order_id}。
    into: order

  get_pending_order:
    action: retail_order
    before: get_order
    requires:
      that: order.status = "pending"
      else:
        en: Order {order.id} can no longer be changed or cancelled.
        zh: 订单 {order.id} 已无法修改或取消。

  get_delivered_order:
    action: retail_order
    before: get_order
    requires:
      that: order.status = "delivered"
      else:
        en: Order {order.id} can't be returned or exchanged. That is possible once, after delivery.
        zh: 订单 {order.id} 无法退换。订单签收后才能退换，且只能办理一次。

  quote_swap:
    description: What it would cost to swap each of item_ids for the item in the same place in new_item_ids.
    action: retail_quote
    before: get_order
    requires:
      - &items_are_in_the_order
        that: >-
          len(args.item_ids) > 0
          AND all(count(args.item_ids, id) <= count([it.id for it in order.items], id) for id in args.item_ids)
        else:
          en: Please choose from the items in order {order.id}.
          zh: 请从订单 {order.id} 的商品中选择。
      - that: len(args.new_item_ids) = len(args.item_ids)
        else:
          en: Each item needs one replacement.
          zh: 每件商品需对应一件新商品。
    into: quote

  # PENDING ORDERS
  cancel_order:
    description: Cancel a pending order. The reason is one of the keys of cancel_reasons, as the customer gave it.
    action: retail_cancel
    before: get_pending_order
    requires:
      that: args.reason IN cancel_reasons
      else:
        en: I can cancel an order only if it is no longer needed or was ordered by mistake.
        zh: 只有“不想要了”或“拍错了”才能取消订单。
    confirm:
      en: >-
        Cancel order {order.id} ({args.reason})? You get ${fixed(order.total, 2)} back the way you paid: at once on a
        gift card, or else in 5 to 7 business days.
      zh: 确认取消订单 {order.id}（{cancel_reasons[args.reason]}）吗？${fixed(order.total, 2)} 将原路退回：礼品卡即时到账，其他方式需 5 至 7 个工作日。
    into: order

  change_order_address:
    description: Send a pending order to another address.
    action: retail_set_order_address
    before: get_pending_order
    confirm:
      en: Send order {order.id} to this address? {join(it for it in values(args.address) if it != '')}
      zh: 确认将订单 {order.id} 改寄到以下地址吗？{join(it for it in values(args.address) if it != '')}
    into: order

  change_payment:
    description: Pay for the whole of a pending order in another way.
    action: retail_set_payment
    before: get_pending_order
    requires:
      - &method_is_theirs
        that: args.payment_method_id IN [it.id for it in customer.payment_methods]
        else:
          en: That payment method isn't in your account.
          zh: 您的账户下没有这种支付方式。
      - that: args.payment_method_id != order.paid_with
        else:
          en: The order is already paid that way.
          zh: 该订单已使用这种支付方式。
      - that: >-
          all(it.balance >= order.total for it in customer.payment_methods
          if it.id = args.payment_method_id AND it.kind = "gift_card")
        else: &too_little
          en: There isn't enough on that gift card.
          zh: 该礼品卡余额不足。
    confirm:
      en: >-
        Pay ${fixed(order.total, 2)} for order {order.id} with
        {join(it.label for it in customer.payment_methods if it.id = args.payment_method_id)}? Your first payment comes
        back at once on a gift card, or else in 5 to 7 business days.
      zh: >-
        确认改用 {join(it.label for it in customer.payment_methods if it.id = args.payment_method_id)}
        支付订单 {order.id} 的 ${fixed(order.total, 2)} 吗？原付款将退回：礼品卡即时到账，其他方式需 5 至 7 个工作日。
    into: order

  change_items:
    description: Swap items of a pending order for other variants. After this, the order can't be changed or cancelled.
    action: retail_set_items
    before: [get_pending_order, quote_swap]
    requires: &swap_is_allowed
      - that: all(it.new.product_id = it.old.product_id AND it.new.id != it.old.id for it in quote.swaps)
        else:
          en: An item can be swapped only for a different variant of the same product.
          zh: 只能换成同一商品的其他款式。
      - that: all(it.new.available for it in quote.swaps)
        else:
          en: "This is out of stock: {join([it.new.label for it in quote.swaps if NOT it.new.available], '; ')}."
          zh: "以下商品缺货：{join([it.new.label for it in quote.swaps if NOT it.new.available], '；')}。"
      - *method_is_theirs
      - that: >-
          all(it.balance >= quote.difference for it in customer.payment_methods
          if it.id = args.payment_method_id AND it.kind = "gift_card")
        else: *too_little
    confirm: &confirm_swap
      en: |-
        In order {order.id}: {join([it.old.label + " → " + it.new.label for it in quote.swaps], "; ")}.
        You {"get back" if quote.difference < 0 else "pay"} ${fixed(abs(quote.difference), 2)}, by {join(it.label for it in customer.payment_methods if it.id = args.payment_method_id)}.
        This is the last change that I can make to the order. Is that every item, and shall I go ahead?
      zh: |-
        订单 {order.id}：{join([it.old.label + " → " + it.new.label for it in quote.swaps], "；")}。
        将通过 {join(it.label for it in customer.payment_methods if it.id = args.payment_method_id)} {"退还" if quote.difference < 0 else "补收"}差价 ${fixed(abs(quote.difference), 2)}。
        此后该订单不能再改动。要换的商品都已列出，确认办理吗？
    into: order

  # DELIVERED ORDERS. Either tool changes the status, so an order gets only one return or exchange.
  exchange_items:
    description: Exchange items of a delivered order for other variants.
    action: retail_exchange
    before: [get_delivered_order, quote_swap]
    requires: *swap_is_allowed
    confirm: *confirm_swap
    into: order

  return_items:
    description: Return items of a delivered order. The refund goes the way it was paid, or to a gift card.
    action: retail_return
    before: get_delivered_order
    requires:
      - *items_are_in_the_order
      - that: >-
          args.payment_method_id = order.paid_with
          OR args.payment_method_id IN [it.id for it in customer.payment_methods if it.kind = "gift_card"]
        else:
          en: A refund goes back the way you paid, or onto one of your gift cards.
          zh: 退款只能原路退回，或退到您的礼品卡。
    confirm:
      en: |-
        Return from order {order.id}: {join([[it.label for it in order.items if it.id = id][0] for id in args.item_ids], "; ")}.
        The refund goes to {join(it.label for it in customer.payment_methods if it.id = args.payment_method_id)}. Shall I go ahead?
      zh: |-
        订单 {order.id} 退货：{join([[it.label for it in order.items if it.id = id][0] for id in args.item_ids], "；")}。
        退款将退至 {join(it.label for it in customer.payment_methods if it.id = args.payment_method_id)}。确认办理吗？
    into: order

  # THE PROFILE
  change_home_address:
    description: Change the customer's own address, which new orders go to.
    action: retail_set_home_address
    with: {customer_id: "{customer_id}"}
    before: get_customer
    confirm:
      en: Make this your home address? {join(it for it in values(args.address) if it != '')}
      zh: 确认将默认地址改为以下地址吗？{join(it for it in values(args.address) if it != '')}
    into: customer
