# A member of teams/branch_report.yaml.
description: Turns figures and rules that it is given into a monthly branch report.
instructions: Write a short report with a summary, a table of the branches, and the rules to mind. Use only what you are given.
roles: [manager, auditor]
