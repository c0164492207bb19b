# A Job once Kueue has admitted it, and has copied its flavor's nodeLabels into the nodeSelector.
apiVersion: batch/v1
kind: Job
metadata:
  name: train
  namespace: research
  labels: {kueue.x-k8s.io/queue-name: research}
spec:
  suspend: false
  template:
    spec:
      restartPolicy: Never
      nodeSelector:
        pool: batch
      containers:
      - name: train
        image: registry.example/train:1
