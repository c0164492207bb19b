apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: {name: uat}
spec:
  rules:
    - name: templates
      match: {any: [{resources: {kinds: [Deployment, StatefulSet], namespaces: [uat]}}]}
      mutate:
        patchesJson6902: |-
          - {op: add, path: /spec/template/spec/tolerations/-, value: {key: pool, operator: Equal, value: uat, effect: NoSchedule}}
          - {op: add, path: /spec/template/spec/nodeSelector, value: {pool: uat}}
    - name: cron-jobs
      match: {any: [{resources: {kinds: [CronJob], namespaces: [uat]}}]}
      mutate:
        patchesJson6902: |-
          - {op: add, path: /spec/jobTemplate/spec/template/spec/tolerations, value: [{key: pool, operator: Equal, value: uat, effect: NoSchedule}]}
          - {op: add, path: /spec/jobTemplate/spec/template/spec/nodeSelector, value: {pool: uat}}
