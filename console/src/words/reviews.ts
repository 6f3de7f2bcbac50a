import type { Pairs } from ".";

export const reviews = {
  askedEarlier: ["Asked before it", "此前的提问"],
  keptQuestion: ["Question", "问题"],
  keptQuestionHint: [
    "Whoever asks this gets the answer, in any conversation.",
    "在任何对话中这样提问，都会得到此答案。",
  ],
  followUpHint: [
    "The asker's message leans on the conversation. Word a whole question.",
    "提问者的这句话依赖上文，请写出完整的问题。",
  ],
  writeFirst: ["Write your answer first.", "请先填写答复。"],
  wordQuestionFirst: ["Word the question first.", "请先填写问题。"],
  sendsReply: ["Sends Mishu's reply as it is.", "原样发送秘书的回复。"],
  sendsCorrection: ["Sends the asker's correction, without Mishu's reply.", "发送提问者的更正，不含秘书的回复。"],
  sendsYours: ["Sends your answer.", "发送你的答复。"],
  sendsYoursAlone: ["Sends your answer alone, in place of what is above.", "只发送你的答复，取代上面的内容。"],
  keepsCurated: [
    "Keeps it in {kb}, in place of older answers to this question. If that base has approvers, it waits for one.",
    "同时存入 {kb}，取代此问题的旧答案。若该知识库设有审批人，则经审批后生效。",
  ],
  keepsTest: ["Keeps it as a test case.", "同时保存为评测用例。"],
  rejectsWithWords: ["Sends only your words, and keeps nothing.", "只发送你填写的内容，不作保存。"],
  rejectsSilently: ["Tells the asker that there is no answer, and keeps nothing.", "告知提问者暂无答案，不作保存。"],

  // Held answers
  heldIn: ["Curated answer in {kb}, out of search", "{kb} 中的标准答案，已暂停使用"],
  held_source_changed: ["Its source has changed", "来源已更新"],
  held_source_gone: ["Its source has gone", "来源已移除"],
  held_corrected: ["Corrected in a review", "已在复核中被更正"],
  held_needs_question: ["Needs a whole question", "需要完整的问题"],
  held_unapproved: ["An edit awaits approval", "修改待审批"],
  heldAnswer: ["Answer", "答案"],
  heldUnreadable: ["You are not among its readers, so you can only drop it.", "你不在其可读范围内，只能将其删除。"],
  restsOn: ["Rests on", "依据"],
  sourceNow: ["version {n} now", "现为第 {n} 版"],
  sourceGone: ["no longer searched", "已不在检索范围内"],
  keepAnswer: ["Keep", "保留"],
  keepsAsShown: ["Puts it back in search, as worded here.", "按此处的内容恢复使用。"],
  dropAnswer: ["Drop", "删除"],
  dropWarning: ["This curated answer will be deleted for good.", "此标准答案将被永久删除。"],
} satisfies Pairs;
