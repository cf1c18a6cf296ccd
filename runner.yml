schema: analytics

vars:
  min_score: 0.8

models:
  staging: {+materialized: view}
  marts: {+materialized: table}
