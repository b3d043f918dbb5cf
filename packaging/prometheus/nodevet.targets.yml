# Names must be unique within a `cluster`, and configs are compared within a `pool`.
- labels: {cluster: production, pool: control-plane}
  targets: ["master1.example.test:9737"]
- labels: {cluster: production, pool: workers}
  targets: ["node1.example.test:9737", "node2.example.test:9737"]
