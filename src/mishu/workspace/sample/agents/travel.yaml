# Needs a language model. Try: @travel 下周一去上海出差三天，住宿和餐补最多能报多少？
description: Works out what a particular business trip may cost under the travel policy.
instructions: Look up the limits in the handbook, count the days with the date tools, and add up with the calculator.
tools: [knowledge_search, calculate, date_*]
