# What the agent must keep doing. A test is a conversation, or some facts for a table, with what you `expect`.
tests:
  - name: a guest returns an order
    now: 2027-03-02T09:00
    turns:
      - say: I want to return a1001
        expect: {status: waiting, calls: [find_order]}
      - say: it's 1234
        expect:
          reply: Have you opened it? (yes or no)
      - say: "no"
        expect:
          reply_contains: Which day shall we collect it?
      - say: tomorrow
        expect: {reply: "Book a pickup for A1001 on 2027-03-03?", calls: []}
      - say: "yes"
        expect:
          status: resolved
          calls: [{call: book_pickup, with: {order_id: A1001}}]
          reply: Your pickup is booked for 2027-03-03. Give the courier the code P-4417.

  - name: a signed-in customer returns an order, in Chinese
    now: 2027-03-02T09:00
    user: u1
    turns:
      - say: 这个不想要了
        expect: {route: return_order, reply: 请问是哪个订单？订单号形如 A1001。}
      - say: A1002
      - say: 否
      - say: 昨天
        expect: {reply_contains: 这个日期已经过去了。}
      - say: 后天下午三点
      - say: 确认
        expect: {status: resolved, reply: 已预约 2027-03-04 上门取件，取件码 P-9052。}

  - name: a pickup can be on the same day
    now: 2027-03-02T09:00
    user: u1
    turns:
      - say: return A1001
        fields: {opened: false}
      - say: today
        expect: {reply: "Book a pickup for A1001 on 2027-03-02?"}

  - name: nothing is booked without a yes
    user: u1
    turns:
      - say: return A1001
        fields: {opened: false}
      - say: tomorrow
      - say: "no"
        expect: {status: cancelled, calls: []}

  - name: a late return is refused without needless questions
    user: u1
    turns:
      - say: A1003 退货
        expect: {status: resolved, reply: 抱歉，签收已超过七天。}

  - name: nobody can return another customer's order
    user: u2
    turns:
      - say: return A1001, my phone ends in 1234
        expect: {status: escalated, calls: [find_order]}

  - name: nor can a guest with the wrong phone number
    turns:
      - say: return A1005
      - say: "1234"
        expect: {status: escalated, calls: []}

  - name: an unknown order goes to a person
    turns:
      - say: refund Z9999
        expect: {status: escalated, reply_contains: I can't find order Z9999.}

  - name: the seventh day is still in time
    decide: return_policy
    fields: {order.category: books, order.days_since_delivery: 7, opened: false}
    expect: {value: {allowed: true}}

  - name: opened goods stay with the customer
    decide: return_policy
    fields: {order.category: books, order.days_since_delivery: 1, opened: true}
    expect: {rules: [opened]}

  - name: so do digital ones
    decide: return_policy
    fields: {order.category: digital}
    expect: {rules: [not_returnable]}

  - name: questions, greetings and asking for a person
    turns:
      - say: What is your return policy?
        expect: {route: policy}
      - say: 你好
        expect: {route: help}
      - say: 我要退货
      - say: 转人工
        expect: {route: person, status: escalated}
