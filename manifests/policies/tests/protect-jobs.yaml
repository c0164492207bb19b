# yaml-language-server: $schema=../../../schemas/test.json
apiVersion: placement.usher/v1alpha1
kind: UsherTest
policies: [../protect-jobs.yaml]
cases:
  - name: a Job is protected
    manifest:
      apiVersion: batch/v1
      kind: Job
      metadata: {name: app}
      spec: {template: {spec: {containers: [{name: app, image: app}]}}}
    expect: {placement: {annotations: {karpenter.sh/do-not-disrupt: "true"}}}
  - name: so is a CronJob
    manifest:
      apiVersion: batch/v1
      kind: CronJob
      metadata: {name: app}
      spec: {jobTemplate: {spec: {template: {spec: {containers: [{name: app, image: app}]}}}}}
    expect: {placement: {annotations: {karpenter.sh/do-not-disrupt: "true"}}}
  - name: a Job can opt out
    manifest:
      apiVersion: batch/v1
      kind: Job
      metadata: {name: app}
      spec: {template: {metadata: {annotations: {karpenter.sh/do-not-disrupt: "false"}}, spec: {containers: [{name: app, image: app}]}}}
    expect: {outcome: Unchanged}
  - name: a Deployment can still be moved
    podSpec: {}
    expect: {outcome: Unchanged}
