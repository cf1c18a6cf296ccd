name: shop
version: "1.0"
profile: shop

vars:
  day: 1
  shop: {big_order: 30}

models:
  +file_format: delta
  +persist_docs: {relation: true, columns: true}
  shop:
    staging: {+materialized: view, +tags: staging}
    marts: {+materialized: table}
    daily:
      +materialized: incremental
      +tags: [daily]

seeds:
  +file_format: delta
  shop:
    +schema: raw
