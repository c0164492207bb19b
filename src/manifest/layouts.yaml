# The custom resources that usher knows. The first entry that fits a manifest is used.
# `layout.rs` describes the keys. A path with a leading dot starts at the map that the site's `path`
# found, and any other starts at the layout's `root`. `generated` stands for a part of a name that
# only the operator knows. Labels end up in selectors, so list only those that every pod is sure to get.

- group: viya.sas.com
  kind: CASDeployment
  lacks: [nodeSelector]
  sites:
    - {path: spec.controllerTemplate.spec, hasMetadata: true}
    - {path: spec.controllerTemplateAdditions.spec, extends: spec.controllerTemplate.spec}
    - {path: spec.workerTemplateAdditions.spec, extends: spec.controllerTemplate.spec}

- group: opendistro.sas.com
  kind: OpenDistroCluster
  lacks: [nodeSelector]
  sites:
    - {path: spec, make: template.spec, hasMetadata: true}

- group: postgres-operator.crunchydata.com
  kind: PostgresCluster
  lacks: [nodeSelector, schedulerName]
  ignore: [containers, volumes] # only sidecars, and a map
  sites:
    - {path: "spec.instances[*]"}
    - {path: spec.backups.pgbackrest, make: repoHost}
    - {path: spec.backups.pgbackrest, make: jobs, lacks: [topologySpreadConstraints]}
    - {path: spec.backups.pgbackrest.restore, lacks: [topologySpreadConstraints]}
    - {path: spec.dataSource.pgbackrest, lacks: [topologySpreadConstraints]}
    - {path: spec.dataSource.postgresCluster, lacks: [topologySpreadConstraints]}
    - {path: spec.proxy.pgBouncer}
    - {path: spec.userInterface.pgAdmin}

# Elastic Cloud on Kubernetes
- group: elasticsearch.k8s.elastic.co
  kind: Elasticsearch
  workload: {kind: StatefulSet, name: $(name)-es-$(.name)}
  labels:
    common.k8s.elastic.co/type: elasticsearch
    elasticsearch.k8s.elastic.co/cluster-name: $(name)
    elasticsearch.k8s.elastic.co/statefulset-name: $(name)-es-$(.name)
  sites:
    - path: spec.nodeSets[*]
      make: podTemplate.spec
      metadata: [.podTemplate.metadata]
      container: {name: elasticsearch, image: [spec.image]}
      defaults:
        # The operator drops this as soon as the template has any affinity.
        affinity:
          podAntiAffinity:
            preferredDuringSchedulingIgnoredDuringExecution:
              - weight: 100
                podAffinityTerm:
                  topologyKey: kubernetes.io/hostname
                  labelSelector: {matchLabels: {elasticsearch.k8s.elastic.co/cluster-name: $(name)}}
- group: kibana.k8s.elastic.co
  kind: Kibana
  workload: {kind: Deployment, name: $(name)-kb}
  labels: {common.k8s.elastic.co/type: kibana, kibana.k8s.elastic.co/name: $(name)}
  sites: &elastic
    - &elastic-site {path: spec, make: podTemplate.spec, metadata: [.podTemplate.metadata]}
- group: apm.k8s.elastic.co
  kind: ApmServer
  workload: {kind: Deployment, name: $(name)-apm-server}
  labels: {common.k8s.elastic.co/type: apm-server, apm.k8s.elastic.co/name: $(name)}
  sites: *elastic
- group: enterprisesearch.k8s.elastic.co
  kind: EnterpriseSearch
  workload: {kind: Deployment, name: $(name)-ent}
  labels: {common.k8s.elastic.co/type: enterprise-search, enterprisesearch.k8s.elastic.co/name: $(name)}
  sites: *elastic
- group: maps.k8s.elastic.co
  kind: ElasticMapsServer
  workload: {kind: Deployment, name: $(name)-ems}
  labels: {common.k8s.elastic.co/type: maps, maps.k8s.elastic.co/name: $(name)}
  sites: *elastic
- group: packageregistry.k8s.elastic.co
  kind: PackageRegistry
  workload: {kind: Deployment, name: $(name)-epr}
  labels: {common.k8s.elastic.co/type: package-registry, packageregistry.k8s.elastic.co/name: $(name)}
  sites: *elastic
- group: autoops.k8s.elastic.co
  kind: AutoOpsAgentPolicy
  workload: {kind: Deployment, name: $(name)-autoops-generated}
  sites: *elastic
- group: logstash.k8s.elastic.co
  kind: Logstash
  workload: {kind: StatefulSet, name: $(name)-ls}
  labels: {common.k8s.elastic.co/type: logstash, logstash.k8s.elastic.co/name: $(name)}
  sites: *elastic
- group: beat.k8s.elastic.co
  kind: Beat
  labels: {common.k8s.elastic.co/type: beat, beat.k8s.elastic.co/name: $(name)}
  sites:
    - {<<: *elastic-site, path: spec.daemonSet, workload: {kind: DaemonSet, name: $(name)-beat-$(spec.type)}}
    - {<<: *elastic-site, path: spec.deployment, workload: {kind: Deployment, name: $(name)-beat-$(spec.type)}}
- group: agent.k8s.elastic.co
  kind: Agent
  labels: {common.k8s.elastic.co/type: agent, agent.k8s.elastic.co/name: $(name)}
  sites:
    - {<<: *elastic-site, path: spec.daemonSet, workload: {kind: DaemonSet, name: $(name)-agent}}
    - {<<: *elastic-site, path: spec.deployment, workload: {kind: Deployment, name: $(name)-agent}}
    - {<<: *elastic-site, path: spec.statefulSet, workload: {kind: StatefulSet, name: $(name)-agent}}

# Strimzi
- group: kafka.strimzi.io
  kind: Kafka
  lacks: [nodeSelector]
  labels: &strimzi-labels
    strimzi.io/cluster: $(name)
    strimzi.io/kind: Kafka
    app.kubernetes.io/instance: $(name)
    app.kubernetes.io/managed-by: strimzi-cluster-operator
  sites:
    - &strimzi
      path: spec.kafka
      make: template.pod
      metadata: [.template.pod.metadata]
      container: {name: main, image: [.image], resources: [.resources]}
      workload: {kind: StrimziPodSet, name: $(name)-kafka}
      labels: {app.kubernetes.io/name: kafka, strimzi.io/name: $(name)-kafka}
    - <<: *strimzi
      path: spec.zookeeper
      workload: {kind: StrimziPodSet, name: $(name)-zookeeper}
      labels: {app.kubernetes.io/name: zookeeper, strimzi.io/name: $(name)-zookeeper}
    - <<: *strimzi
      path: spec.entityOperator
      workload: {kind: Deployment, name: $(name)-entity-operator}
      labels: {app.kubernetes.io/name: entity-operator, strimzi.io/name: $(name)-entity-operator}
    - <<: *strimzi
      path: spec.cruiseControl
      workload: {kind: Deployment, name: $(name)-cruise-control}
      labels: {app.kubernetes.io/name: cruise-control, strimzi.io/name: $(name)-cruise-control}
    - <<: *strimzi
      path: spec.kafkaExporter
      workload: {kind: Deployment, name: $(name)-kafka-exporter}
      labels: {app.kubernetes.io/name: kafka-exporter, strimzi.io/name: $(name)-kafka-exporter}
- group: kafka.strimzi.io
  kind: KafkaNodePool
  lacks: [nodeSelector]
  labels:
    <<: *strimzi-labels
    strimzi.io/cluster: $(labels.strimzi.io/cluster)
    app.kubernetes.io/instance: $(labels.strimzi.io/cluster)
  sites:
    - <<: *strimzi
      path: spec
      replaces: {kind: Kafka, name: $(labels.strimzi.io/cluster), path: spec.kafka.template.pod}
      workload: {kind: StrimziPodSet, name: $(labels.strimzi.io/cluster)-$(name)}
      labels:
        app.kubernetes.io/name: kafka
        strimzi.io/name: $(labels.strimzi.io/cluster)-kafka
        strimzi.io/pool-name: $(name)
- group: kafka.strimzi.io
  kind: KafkaConnect
  lacks: [nodeSelector]
  labels: {<<: *strimzi-labels, strimzi.io/kind: KafkaConnect}
  sites:
    - <<: *strimzi
      path: spec
      workload: {kind: StrimziPodSet, name: $(name)-connect}
      labels: {app.kubernetes.io/name: kafka-connect, strimzi.io/name: $(name)-connect}
    - path: spec
      when: [.build, .template.buildPod]
      make: template.buildPod
      metadata: [.template.buildPod.metadata]
      labels: {app.kubernetes.io/name: kafka-connect-build}
- group: kafka.strimzi.io
  kind: KafkaMirrorMaker2
  lacks: [nodeSelector]
  labels: {<<: *strimzi-labels, strimzi.io/kind: KafkaMirrorMaker2}
  sites:
    - <<: *strimzi
      path: spec
      workload: {kind: StrimziPodSet, name: $(name)-mirrormaker2}
      labels: {app.kubernetes.io/name: kafka-mirror-maker-2, strimzi.io/name: $(name)-mirrormaker2}
- group: kafka.strimzi.io
  kind: KafkaBridge
  lacks: [nodeSelector]
  labels: {<<: *strimzi-labels, strimzi.io/kind: KafkaBridge}
  sites:
    - <<: *strimzi
      path: spec
      workload: {kind: Deployment, name: $(name)-bridge}
      labels: {app.kubernetes.io/name: kafka-bridge, strimzi.io/name: $(name)-bridge}

# The Prometheus operator
- group: monitoring.coreos.com
  kind: Prometheus
  # Its `resources` are the main container's.
  ignore: &prometheus-ignore [resources]
  workload: {kind: StatefulSet, name: prometheus-$(name)}
  labels:
    <<: &prometheus-labels
      app.kubernetes.io/instance: $(name)
      app.kubernetes.io/managed-by: prometheus-operator
    app.kubernetes.io/name: prometheus
    prometheus: $(name)
  sites:
    - &prometheus
      path: spec
      metadata: [.podMetadata]
      container: {name: prometheus, image: [.image], resources: [.resources]}
      # The operator adds a container whose image is unknown, so `allImages` cannot be sure to hold.
      defaults: &helper {initContainers: [{name: added-by-the-operator}]}
- group: monitoring.coreos.com
  kind: PrometheusAgent
  ignore: *prometheus-ignore
  labels: {<<: *prometheus-labels, app.kubernetes.io/name: prometheus-agent}
  sites:
    - {<<: *prometheus, unless: [.mode=DaemonSet], workload: {kind: StatefulSet, name: prom-agent-$(name)}}
    - {<<: *prometheus, when: [.mode=DaemonSet], workload: {kind: DaemonSet, name: prom-agent-$(name)}}
- group: monitoring.coreos.com
  kind: Alertmanager
  ignore: *prometheus-ignore
  workload: {kind: StatefulSet, name: alertmanager-$(name)}
  labels: {<<: *prometheus-labels, app.kubernetes.io/name: alertmanager, alertmanager: $(name)}
  sites:
    - {<<: *prometheus, container: {name: alertmanager, image: [.image], resources: [.resources]}}
- group: monitoring.coreos.com
  kind: ThanosRuler
  ignore: *prometheus-ignore
  workload: {kind: StatefulSet, name: thanos-ruler-$(name)}
  labels: {<<: *prometheus-labels, app.kubernetes.io/name: thanos-ruler, thanos-ruler: $(name)}
  sites:
    - {<<: *prometheus, defaults: {}, container: {name: thanos-ruler, image: [.image], resources: [.resources]}}

# CloudNativePG
- group: postgresql.cnpg.io
  kind: Cluster
  ignore: [affinity, resources]
  labels:
    cnpg.io/cluster: $(name)
    app.kubernetes.io/name: postgresql
    app.kubernetes.io/instance: $(name)
    app.kubernetes.io/component: database
    app.kubernetes.io/managed-by: cloudnative-pg
    cnpg.io/podRole: instance
  sites:
    - path: spec
      metadata: [spec.inheritedMetadata]
      container: {name: postgres, image: [.imageName], resources: [.resources]}
      defaults: {<<: *helper, serviceAccountName: $(name)}
      # The operator keeps its own anti-affinity beside these.
      fields:
        nodeSelector: .affinity.nodeSelector
        tolerations: .affinity.tolerations
        affinity.nodeAffinity: .affinity.nodeAffinity
        affinity.podAffinity: .affinity.additionalPodAffinity
        affinity.podAntiAffinity: .affinity.additionalPodAntiAffinity
- group: postgresql.cnpg.io
  kind: Pooler
  workload: {kind: Deployment}
  labels: {cnpg.io/poolerName: $(name), cnpg.io/cluster: $(spec.cluster.name)}
  sites:
    - path: spec
      make: template.spec
      required: {containers: []}
      metadata: [.template.metadata]
      container: {name: pgbouncer}
      defaults: {serviceAccountName: $(name)}

# Kubeflow's Spark operator
- group: sparkoperator.k8s.io
  kind: SparkApplication
  root: spec
  ignore: [restartPolicy]
  labels: {sparkoperator.k8s.io/app-name: $(name), sparkoperator.k8s.io/launched-by-spark-operator: "true"}
  # The operator refuses a nodeSelector on the driver or the executors when the application has one.
  sites: &spark
    - &spark-driver
      path: ""
      unless: [nodeSelector]
      make: driver
      inherits: ["", driver.template.spec]
      merge: Append
      metadata: [driver.template.metadata, .driver]
      fields:
        serviceAccountName: driver.serviceAccount
        topologySpreadConstraints: driver.template.spec.topologySpreadConstraints
      container: {name: spark-kubernetes-driver, image: [driver.image, image]}
      workload: {kind: SparkApplication}
      labels: {spark-role: driver}
    - {<<: *spark-driver, unless: [], when: [nodeSelector], lacks: [nodeSelector]}
    - &spark-executor
      <<: *spark-driver
      make: executor
      inherits: ["", executor.template.spec]
      metadata: [executor.template.metadata, .executor]
      fields:
        serviceAccountName: executor.serviceAccount
        topologySpreadConstraints: executor.template.spec.topologySpreadConstraints
      container: {name: spark-kubernetes-executor, image: [executor.image, image]}
      workload: {kind: Pod, name: $(name)-driver}
      labels: {spark-role: executor}
    - {<<: *spark-executor, unless: [], when: [nodeSelector], lacks: [nodeSelector]}
- group: sparkoperator.k8s.io
  kind: ScheduledSparkApplication
  root: spec.template
  ignore: [restartPolicy]
  labels: {sparkoperator.k8s.io/launched-by-spark-operator: "true"}
  sites: *spark
- group: sparkoperator.k8s.io
  kind: SparkConnect
  sites:
    - {path: spec.server, make: template.spec, metadata: [.template.metadata]}
    - {path: spec.executor, make: template.spec, metadata: [.template.metadata], workload: {kind: Pod, name: $(name)-server}}

# Flink. The operator merges lists by index, so the shared podTemplate is read and never written.
- group: flink.apache.org
  kind: FlinkDeployment
  root: spec
  workload: {kind: Deployment}
  labels: {app: $(name)}
  sites: &flink
    - &flink-site
      path: ""
      make: jobManager.podTemplate.spec
      inherits: [podTemplate.spec]
      merge: ByIndex
      metadata: [podTemplate.metadata, .jobManager.podTemplate.metadata]
      fields: {serviceAccountName: serviceAccount}
      container: {name: flink-main-container, image: [image]}
      labels: {component: jobmanager}
    - &task-manager
      <<: *flink-site
      unless: [mode=standalone]
      make: taskManager.podTemplate.spec
      metadata: [podTemplate.metadata, .taskManager.podTemplate.metadata]
      labels: {component: taskmanager}
    - {<<: *task-manager, unless: [], when: [mode=standalone], workload: {kind: Deployment, name: $(name)-taskmanager}}
- group: flink.apache.org
  kind: FlinkBlueGreenDeployment
  root: spec.template.spec
  workload: {kind: Deployment, name: $(name)-generated}
  sites: *flink

# Argo Workflows. A template's placement field replaces the workflow's.
- group: argoproj.io
  kind: Workflow
  root: spec
  lacks: [topologySpreadConstraints]
  ignore: &argo-ignore [priority, initContainers]
  labels: {workflows.argoproj.io/workflow: $(name)}
  sites: &argo
    - {path: "", metadata: [podMetadata], fields: {priorityClassName: podPriorityClassName}}
    - path: templateDefaults
      when: [.nodeSelector, .affinity, .tolerations, .schedulerName]
      inherits: [""]
      metadata: [podMetadata]
      fields: {priorityClassName: podPriorityClassName}
    - &argo-template
      path: templates[*]
      when: [.container, .script, .containerSet, .resource, .data, .metadata.labels, .serviceAccountName,
             .nodeSelector, .affinity, .tolerations, .schedulerName]
      inherits: ["", templateDefaults]
      metadata: [podMetadata, templateDefaults.metadata, .metadata]
      fields: {priorityClassName: podPriorityClassName, containers: .containerSet.containers}
      container:
        name: main
        image: [.container.image, .script.image]
        resources: [.container.resources, .script.resources]
      defaults: *helper
    - {<<: *argo-template, path: "templates[*].dag.tasks[*].inline"}
    - {<<: *argo-template, path: "templates[*].steps[*][*].inline"}
- group: argoproj.io
  kind: "*WorkflowTemplate"
  root: spec
  lacks: [topologySpreadConstraints]
  ignore: *argo-ignore
  workload: {kind: Workflow, name: $(name)-generated}
  sites: *argo
- group: argoproj.io
  kind: CronWorkflow
  root: spec.workflowSpec
  lacks: [topologySpreadConstraints]
  ignore: *argo-ignore
  workload: {kind: Workflow, name: $(name)-generated}
  sites: *argo

# Tekton. A field of a task's podTemplate replaces the run's.
- group: tekton.dev
  kind: TaskRun
  labels: {tekton.dev/taskRun: $(name)}
  sites:
    - {path: spec, make: podTemplate, metadata: [metadata], fields: {serviceAccountName: .serviceAccountName}}
- group: tekton.dev
  kind: PipelineRun
  version: v1beta1
  workload: {kind: TaskRun, name: $(name)-generated}
  labels: {tekton.dev/pipelineRun: $(name)}
  sites:
    - {path: spec, make: podTemplate, metadata: [metadata], fields: {serviceAccountName: .serviceAccountName}}
    - path: spec.taskRunSpecs[*]
      make: taskPodTemplate
      inherits: [spec.podTemplate]
      metadata: [metadata, .metadata]
      fields: {serviceAccountName: .taskServiceAccountName}
      defaults: {serviceAccountName: $(spec.serviceAccountName)}
      workload: {kind: TaskRun, name: $(name)-$(.pipelineTaskName)}
      labels: {tekton.dev/pipelineTask: $(.pipelineTaskName)}
- group: tekton.dev
  kind: PipelineRun
  workload: {kind: TaskRun, name: $(name)-generated}
  labels: {tekton.dev/pipelineRun: $(name)}
  sites:
    - path: spec
      make: taskRunTemplate.podTemplate
      metadata: [metadata]
      fields: {serviceAccountName: .taskRunTemplate.serviceAccountName}
    - path: spec.taskRunSpecs[*]
      make: podTemplate
      inherits: [spec.taskRunTemplate.podTemplate]
      metadata: [metadata, .metadata]
      fields: {serviceAccountName: .serviceAccountName}
      defaults: {serviceAccountName: $(spec.taskRunTemplate.serviceAccountName)}
      workload: {kind: TaskRun, name: $(name)-$(.pipelineTaskName)}
      labels: {tekton.dev/pipelineTask: $(.pipelineTaskName)}

# Ordinary pod templates, whose pods belong to a workload of another kind or name.
- group: keda.sh
  kind: ScaledJob
  workload: {kind: Job, name: $(name)-generated}
  labels: {scaledjob.keda.sh/name: $(name)}
  sites:
    - &template {path: spec.jobTargetRef.template, when: [.spec.containers.0], make: spec, metadata: [.metadata]}
- group: argoproj.io
  kind: Rollout
  sites: &one-template
    - {<<: *template, path: spec.template}
- group: kubeflow.org
  kind: Notebook
  workload: {kind: StatefulSet}
  labels: {notebook-name: $(name)}
  sites: *one-template
- group: serving.knative.dev
  kind: Service
  workload: {kind: Deployment, name: $(name)-generated-deployment}
  labels: {serving.knative.dev/service: $(name)}
  sites: *one-template
- group: apps.openshift.io
  kind: DeploymentConfig
  workload: {kind: ReplicationController, name: $(name)-generated}
  labels: {deploymentconfig: $(name)}
  sites: *one-template
- group: jobset.x-k8s.io
  kind: JobSet
  workload: {kind: Job, name: $(name)-$(.name)-0}
  labels: {jobset.sigs.k8s.io/jobset-name: $(name), jobset.sigs.k8s.io/replicatedjob-name: $(.name)}
  sites:
    - path: spec.replicatedJobs[*]
      when: [.template.spec.template.spec]
      make: template.spec.template.spec
      metadata: [.template.spec.template.metadata]

# Rules about pods have the shape of a pod template, but make no pods.
- {group: "*kyverno.io", kind: "*"}
- {group: "*.gatekeeper.sh", kind: "*"}
- {group: policy.open-cluster-management.io, kind: "*"}
- {group: placement.usher, kind: "*"}

# These have a `nodeSelector` or `tolerations` that describes nodes, and make no pods.
- {group: kueue.x-k8s.io, kind: "*"}
- {group: cilium.io, kind: "*"}
- {group: nmstate.io, kind: NodeNetworkConfigurationPolicy}
- {group: sriovnetwork.openshift.io, kind: SriovNetworkNodePolicy}
