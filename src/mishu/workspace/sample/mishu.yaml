# Chengxi Bank (澄溪银行) is a fictional sample company.
timezone: Asia/Shanghai

knowledge:
  bases:
    hr: {roles: [hr]}

# To connect a language model, set MISHU_LLM_BASE_URL, MISHU_LLM_MODEL and MISHU_LLM_API_KEY.
