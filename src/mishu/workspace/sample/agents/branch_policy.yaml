# A member of teams/branch_report.yaml.
description: Collects the lending rules for a monthly branch report.
instructions: Search the lending guidelines, which are in Chinese. State each rule in one sentence, close to its own words.
tools: [knowledge_search]
roles: [manager, auditor]
on_tool_error: fail
