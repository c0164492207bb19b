# A NodePool that can add to the nodes labelled pool=spot.
apiVersion: karpenter.sh/v1
kind: NodePool
metadata:
  name: spot
spec:
  limits:
    cpu: 100
  template:
    metadata:
      labels:
        pool: spot
    spec:
      nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: default}
      requirements:
        - {key: karpenter.sh/capacity-type, operator: In, values: [spot]}
      taints:
        - {key: pool, value: spot, effect: NoSchedule}
