version: 2

sources:
  - name: raw
    schema: "{{ target.schema }}_raw"
    tables:
      - {name: people, identifier: customers}

models:
  - name: stg_customers
    columns:
      - name: customer_id
        data_tests: [unique, not_null]
  - name: stg_orders
    columns:
      - name: status
        data_tests:
          - accepted_values: {arguments: {values: [placed, shipped, returned]}}
      - name: amount
        data_tests:
          - not_null: {config: {severity: warn}}
          - at_least: {arguments: {bound: 10}, config: {where: "customer_id <> 2"}}
  - name: customer_totals
    description: One row a customer.
    columns:
      - name: customer_id
        data_tests: [unique, not_null]
      - name: spent
        description: '{{ doc("spent") }}'
  - name: order_state
    description: One row an order, as it stands.
    config: {tags: [orders]}
    columns:
      - name: order_id
        description: The shop's own number.
        data_tests: [unique]
      - name: customer_id
        data_tests:
          - relationships: {arguments: {to: "ref('stg_customers')", field: customer_id}}
