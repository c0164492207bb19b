apiVersion: apps/v1
kind: Deployment
metadata: {name: web, namespace: shop}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers:
        - {name: web, image: registry.example/web:1.4}
        - {name: proxy, image: registry.example/mesh-proxy:2.1}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: cache, namespace: shop}
spec:
  serviceName: cache
  selector: {matchLabels: {app: cache}}
  template:
    metadata: {labels: {app: cache}}
    spec:
      initContainers:
        - {name: migrate, image: registry.example/migrate:3}
      containers:
        - {name: redis, image: registry.example/redis:7.4}
---
apiVersion: batch/v1
kind: Job
metadata: {name: reports, namespace: shop}
spec:
  template:
    spec:
      restartPolicy: Never
      initContainers:
        - {name: migrate, image: registry.example/migrate:3}
      containers:
        - {name: reports, image: registry.example/reports:8}
