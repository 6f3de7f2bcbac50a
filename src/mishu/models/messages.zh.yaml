content_refused: 模型服务商的内容审核拒绝了这个请求。请换一种说法再试。
