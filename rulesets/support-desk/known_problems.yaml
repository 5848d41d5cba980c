# The problems that have a standard answer. To add one, copy a part of each of the three sections.

# 1. The words that people use for it.
filters:
  - name: vpn
    terms: [vpn, remote access, 远程访问, 远程办公]
    then: tag
  - name: login
    terms: [password, passwords, log in, login, log on, sign in, logging in, locked out, 密码, 登录, 登陆, 登不上, 账号被锁]
    then: tag
  - name: printer
    terms: [printer, printers, print, printing, 打印]
    then: tag
  - name: email
    terms: [email, emails, e-mail, mailbox, inbox, outlook, 邮箱, 邮件]
    then: tag

# 2. Its answer. If a message mentions several problems, the one nearest the top wins.
knowledge:
  known_problems:
    rules:
      - name: vpn
        when: ("vpn" IN message.tags)
        then:
          en: Quit the VPN app, check that your computer's clock is right, and connect again.
          zh: 请退出 VPN 客户端，确认电脑时间准确，然后重新连接。
      - name: login
        when: ("login" IN message.tags)
        then:
          en: You can reset your password and unlock your account at account.example.com. Never send it in a chat.
          zh: 您可以在 account.example.com 重置密码并解锁账号。请不要在聊天中发送密码。
      - name: printer
        when: ("printer" IN message.tags)
        then:
          en: Cancel the waiting jobs, turn the printer off for ten seconds, and print again.
          zh: 请取消排队中的任务，关闭打印机十秒后再重新打印。
      - name: email
        when: ("email" IN message.tags)
        then:
          en: Mail stops when a mailbox is full. Empty Deleted Items, and then restart your mail app.
          zh: 邮箱满了会无法收发邮件。请清空“已删除邮件”，然后重启邮件客户端。

# 3. Its name, in this route's list.
routes:
  - name: known_problem
    when: any(tag IN ("vpn", "login", "printer", "email") for tag in message.tags)
    do:
      - decide: known_problems
        into: answer
      - reply:
          en: "{answer.en}"
          zh: "{answer.zh}"
