# A member of teams/branch_report.yaml.
description: Collects the figures for a monthly branch report.
instructions: Ask for one metric at a time, and name the month and year. Give the figures exactly as they come, with units.
tools: [data_query]
roles: [manager, auditor]
on_tool_error: fail
