"""Model-labelled sentences for the time reader, with what each means on a Wednesday, 11 March 2026."""

ENGLISH = """
    Renew it on 3/15 of next year | 2027-03-15 day
    on 3/15 of 2025 | 2025-03-15 day
    3/4 of next year's budget | 2027-01-01 year
    my lease ends in 2028 | 2028-01-01 year
    tomorrow 3pm | 03-12 15:00 hour
    Can you come at 3:30 p.m. on Friday? | 03-13 15:30 minute
    the day after tomorrow at half past two | 03-13 14:30 minute
    quarter to 12 pm tomorrow | 03-12 11:45 minute
    tomorrow at 9 | 03-12 09:00 hour
    today at 9 | 03-11 21:00 hour
    tomorrow at 04:00 | 03-12 04:00 minute
    tomorrow at 12:30 | 03-12 12:30 minute
    at 4 | 03-11 16:00 hour
    I called at 9am | 03-11 09:00 hour
    call me at 9am | 03-12 09:00 hour
    7 in the evening | 03-11 19:00 hour
    noon tomorrow | 03-12 12:00 hour
    Friday at midnight | 03-14 hour
    last night at 2am | 03-11 02:00 hour
    tonight at 8 | 03-11 20:00 hour
    tomorrow morning | 03-12 06:00 to 03-12 12:00
    Good morning, is tomorrow free? | 03-12 day
    what did I do last week | 03-02 week
    the week after next | 03-23 week
    next month | 04-01 month
    last year | 2025-01-01 year
    next quarter | 04-01 to 07-01
    this weekend | 03-14 to 03-16
    last weekend | 03-07 to 03-09
    the end of next month | 04-21 to 05-01
    mid-November 2026 | 11-11 to 11-21
    the last day of February 2028 | 2028-02-29 day
    the first Monday of next month | 04-06 day
    the 3rd of next month | 04-03 day
    Friday | 03-13 day
    I ordered it on Friday | 03-06 day
    I ordered it on Wednesday | 03-04 day
    I ordered a cake for Friday | 03-13 day
    I paid already. Please come on Friday | 03-13 day
    next Friday | 03-20 day
    last Friday | 03-06 day
    this past Monday | 03-09 day
    this Monday | 03-16 day
    Tuesday next week | 03-17 day
    my order of March 3 | 03-03 day
    I was told it comes on 20 March | 03-20 day
    I bought it on June 5th | 2025-06-05 day
    I will fly on the first of December | 12-01 day
    Dec. 25, 2027 at 8pm | 2027-12-25 20:00 hour
    May 5 | 05-05 day
    in May | 05-01 month
    last March | 2025-03-01 month
    back in 2019 | 2019-01-01 year
    on the 18th | 03-18 day
    Friday the 13th | 03-13 day
    2026-04-05 | 04-05 day
    2026-04-05T09:30 | 04-05 09:30 minute
    2026-04-05 09:30:15 | 04-05 09:30 second
    25/12/2026 | 12-25 day
    on 4/5 | 04-05 day
    Easter 2027 | 2027-03-28 day
    next Thanksgiving | 11-26 day
    in an hour and a half | 03-11 11:30 minute
    in 2 weeks | 03-25 day
    twenty-one days ago | 02-18 day
    2 weeks ago on Monday | 02-23 day
    a week from Friday | 03-20 day
    three days before March 20 | 03-17 day
    in the last 7 days | 03-04 10:00 to 03-11 10:00
    since Monday | 03-09 to 03-11 10:00
    March 3 to 5 | 03-03 to 03-06
    3-5 April | 04-03 to 04-06
    from Dec 28 to Jan 3, 2027 | 12-28 to 2027-01-04
    from February to April | 02-01 to 05-01
    tomorrow from 8 to 10pm | 03-12 20:00 to 03-12 22:00
    between 3 and 5pm on Friday | 03-13 15:00 to 03-13 17:00
    Friday 10pm to 2am | 03-13 22:00 to 03-14 02:00
    next Monday to Friday | 03-16 to 03-21
    move it from Monday to Friday | 03-16 day; 03-13 day
    next Monday or Thursday | 03-16 day; 03-19 day
    3 or 4pm tomorrow | 03-12 15:00 hour; 03-12 16:00 hour
    April 3 or 4 | 04-03 day; 04-04 day
    I ordered on March 3, today it came | 03-03 day; 03-11 day
    send it now | 03-11 10:00 second
    I now need it on Friday | 03-13 day
    I may come tomorrow | 03-12 day
    order 2018 came yesterday | 03-10 day
    table for 4 tonight | 03-11 18:00 to 03-12 06:00
    on Friday - 3pm | 03-13 15:00 hour
    March 3-5, 2027 | 2027-03-03 to 2027-03-06
    the day after Thanksgiving | 11-27 day
    12/25 | 12-25 day
    tomorrow between 3pm and 5pm | 03-12 15:00 to 03-12 17:00
    on the 17 from 2pm to 4pm | 03-17 14:00 to 03-17 16:00
    away 5/1-5/7, 2027 | 2027-05-01 to 2027-05-08
    send the signed form at 9am | 03-12 09:00 hour
    2 people tomorrow, 3 rooms | 03-12 day
    order 12345 at 3pm tomorrow | 03-12 15:00 hour
    next Tuesday, March 17 | 03-17 day
    tomorrow at ten to 7pm | 03-12 18:50 minute
    3 Jan. 2018 | 2018-01-03 day
    a week ago yesterday | 03-03 day
    Tomorrow I will be back at 5pm | 03-12 day; 03-12 17:00 hour
    Next week, can we meet on Thursday? | 03-16 week; 03-19 day
    In 2019 it was held on April 23 | 2019-01-01 year; 2019-04-23 day
    Remind me on Friday to call Ann at 5pm | 03-13 day
    I ordered last week and will collect on Friday | 03-02 week; 03-13 day
    Friday, the 20th of March, at 2 | 03-20 14:00 hour
    Friday - March 20 | 03-20 day
    the 20th of the next month | 04-20 day
    the last day of this year | 12-31 day
    Aug-13-27 | 2027-08-13 day
    Nov 18 (2027) | 2027-11-18 day
    on 20 August 30 staff are away | 08-20 day
    she turns 5 April 3rd | 04-03 day
    tomorrow 17h30 | 03-12 17:30 minute
    Saturday at 7 near the window | 03-14 07:00 hour
    2026-04-05 09:30:15.123 | 04-05 09:30 second
    in about an hour and half | 03-11 11:30 minute
    next Friday or this Friday | 03-20 day; 03-13 day
    Christmas Eve at 6pm | 12-24 day; 12-24 18:00 hour
    Come on Friday. I am home at 7pm | 03-13 day
    It broke yesterday. Can you come at 7pm? | 03-10 day; 03-11 19:00 hour
"""
CHINESE = """
    一百天后就是考试 | 06-19 day
    後天早上差十分八點出發 | 03-13 07:50 minute
    明天下午差一刻三点 | 03-12 14:45 minute
    10.15那天我请假 | 10-15 day
    明天下午三点 | 03-12 15:00 hour
    明天下午３：３０ | 03-12 15:30 minute
    後天晚上八點半 | 03-13 20:30 minute
    大后天早上7点一刻 | 03-14 07:15 minute
    明天下午两点二十 | 03-12 14:20 minute
    明天下午一点 | 03-12 13:00 hour
    明天中午12点 | 03-12 12:00 hour
    明天中午一点半 | 03-12 13:30 minute
    明天下午05:00 | 03-12 17:00 minute
    今晚12点 | 03-12 hour
    今晚凌晨两点 | 03-12 02:00 hour
    明早8点 | 03-12 08:00 hour
    明天3pm | 03-12 15:00 hour
    昨晚 | 03-10 18:00 to 03-11 06:00
    三点差五分 | 03-11 14:55 minute
    上个月 | 02-01 month
    上個禮拜 | 03-02 week
    下下周三 | 03-25 day
    下周一下午 | 03-16 12:00 to 03-16 18:00
    下周一起去吧 | 03-16 week
    下周天气怎么样 | 03-16 week
    帮我查一下周五的航班 | 03-13 day
    周五买的 | 03-06 day
    星期天 | 03-15 day
    周三三点 | 03-11 15:00 hour
    这周末 | 03-14 to 03-16
    去年十二月三十一号 | 2025-12-31 day
    二〇二五年十月一日 | 2025-10-01 day
    2026年4月5日 14:30 | 04-05 14:30 minute
    2026/04/05晚上六点 | 04-05 18:00 hour
    3月13日（周五） | 03-13 day
    15号发货 | 03-15 day
    下个月的最后一天 | 04-30 day
    月底 | 03-21 to 04-01
    四月上旬 | 04-01 to 04-11
    明年上半年 | 2027-01-01 to 2027-07-01
    今年国庆节 | 10-01 day
    三天后 | 03-14 day
    半个月前 | 02-24 day
    一个半小时以后 | 03-11 11:30 minute
    两年前 | 2024-03-11 day
    最近7天 | 03-04 10:00 to 03-11 10:00
    上周以来 | 03-02 to 03-11 10:00
    4月3日到5日 | 04-03 to 04-06
    明天下午3到5点 | 03-12 15:00 to 03-12 17:00
    下周一到周五 | 03-16 to 03-21
    下周一和周三 | 03-16 day; 03-18 day
    把周四改到周五 | 03-12 day; 03-13 day
    今天一点消息都没有 | 03-11 day
    去年的今天 | 2025-03-11 day
    明天坐3号线 | 03-12 day
    明天我下午三点到 | 03-12 day; 03-12 15:00 hour
    5日后发货 | 03-16 day
    五月廿三日 | 05-23 day
    两千零八年八月八日 | 2008-08-08 day
    明天八点差一刻 | 03-12 07:45 minute
    明日上午9时许 | 03-12 09:00 hour
    明天晚饭后7点 | 03-12 19:00 hour
    上周的今天 | 03-04 day
    国庆节前一天 | 09-30 day
"""
NO_TIMES = """
    My card ends in 2019 | the phone number ending in 2020
    4/5G | iPhone 15 | I may | This may or may not work | march on | we sat in the sun | May I ask why? | Good evening
    order 20260311 | order #2026-03-11-07 | AB-2026-03-11 | it costs $12.30 | 3.50 each | version 1.2.2020 | v2.10.1
    call 138-2010-2015 | (206) 555-0199 | 192.168.1.10 | open 24/7
    add 1/2 cup | a 16:9 screen | at 5 stores | 4/5 stars
    on the 3rd floor | wait a second | the second one | I am 5 | a Christmas gift | fine for now | in 2000 cases
    3号线 | 5号楼 | 12号 | 42号的鞋 | 一点也不 | 快一点
    有两点建议 | 第三点 | 三点五折 | 十分满意 | 7日无理由退货 | 然后天气变了
    订单号20260311 | 电话13812345678 | 价格12.30元 | 周杰伦 | 说明天数
    一月一次 | 晚上好 | 出现在首页 | 5号电池 | 8点5元
"""
HALF_UNDERSTOOD = """
    every Friday at 3pm | before Friday | by tomorrow
    after 3pm | tomorrow before 5pm | March 3 or later | not tomorrow
    3pm PST tomorrow | tomorrow 3pm London time | 2026-04-05T09:30Z | over a week ago | 2 or 3 days ago | a few days ago
    3 days after delivery | in 3 business days | within 7 days
    it came in 2 days | the first week of May | early next week
    last week of 2019 | February 30 | Monday March 13, 2026 | tomorrow at 25:00 | Friday week | the Friday after next
    the Friday before Christmas | 3 hours after Friday | tomorrow at 13am | the rest of this week | 4/5/2026
    two Sundays from now | tomorrow at 1530 | 7ish tomorrow | half seven tomorrow | 周一三五 | 明天下午三四点 | 过两天
    July 4, 1776 | tomorrow 1800 | 1,000 days ago | one hundred and twenty days ago | in an hour and a quarter
    in a day or two | a week on Friday | this time tomorrow | tomorrow at dawn | Thanksgiving Eve | Orthodox Easter
    Tuesday of week 20 | the first Friday | on 15 at 8:00 | 明天这个点 | 从明天算起三天后 | 五月倒数第二天
    every Monday and Friday | 每周一和周三 | Friday mornings | the next 0 days
    1 1/2 hours ago | in 1h 30m | 3 business days from today | two weeks today | the Monday following Labor Day
    the second to last day of May | can we do 11 tomorrow | tomorrow, probably 7 | Wensday at 2pm | 周六早八
    Friday 2 weeks after May 1 | a 16:10 aspect ratio
    每周五下午三点 | 周五之前 | 明天下午三点以后 | 截止到明天
    农历八月十五 | 今年春节 | 十月初一早上九点 | 两三天前 | 3到5天后
    收货三天后 | 下午三点多 | 北京时间明天8点 | 2月30日 | 下周初 | 去年的前10天 | 三个工作日后 | 明天下午25点 | 这周五点
"""
