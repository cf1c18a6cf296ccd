version: 2

seeds:
  - name: tickets
    description: One row a support ticket. The shop and its customers are invented.
  - name: reviews
    description: One row a product review, also invented.
  - name: routed_tickets
    description: One row an invented ticket, with the team that should get it. The teams are model-labelled.

models:
  - name: stg_messages
    description: One row a ticket or review, with its text cleaned.
    columns:
      - name: message_id
        data_tests: [unique, not_null]
  - name: message_insights
    description: One row a message, with its translation, summary, entities and mood.
    columns:
      - name: body_fr
        description: The message in French.
        data_tests:
          - not_null_proportion: {at_least: 0.9}
      - name: mood
        data_tests:
          - accepted_values: {values: [POSITIVE, NEGATIVE]}
  - name: entity_mentions
    description: One row each time that a message names a person, organisation or place.
  - name: mood_by_topic
    description: One row a ticket channel or reviewed product, for a dashboard.
  - name: ticket_router
    description: The examples from which the function of this name learns to choose a team.
  - name: ticket_queues
    description: One row a ticket, with the team that should answer it.
