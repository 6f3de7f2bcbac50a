title: [请假申请, Leave request]
examples: [我要请假, 下周一请三天年假, 帮我请一天病假, I need some days off, I'd like to take leave on Friday]
fields:
  start_time: {type: datetime, label: 开始时间}
  location: {type: string, label: 外出地点}
  days: {type: number, label: 请假天数, min: 0.5, max: 60}
  leave_type:
    label: 假别
    enum: {当年年休: [年假, 年休假, annual leave], 病假: [sick leave, sick], 事假: [personal leave]}
    default: 当年年休
  end_time: {type: datetime, label: 结束时间, compute: start_time + days}
  days_left: {type: number, label: 剩余年休, synonyms: annual leave left, lookup: {tool: leave_balance}}
submit: {tool: file_application}
