# Written by manifests/generate. Do not edit.
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: clusterusherpolicies.placement.usher
  annotations:
    argocd.argoproj.io/sync-options: "Delete=false,Prune=false"
    kustomize.toolkit.fluxcd.io/prune: disabled
spec:
  group: placement.usher
  scope: Cluster
  names:
    kind: ClusterUsherPolicy
    plural: clusterusherpolicies
    singular: clusterusherpolicy
    categories:
    - usher
  versions:
  - name: v1alpha1
    served: true
    storage: true
    subresources:
      status: {}
    additionalPrinterColumns:
    - name: Mode
      type: string
      jsonPath: ".spec.mode"
    - name: Rollout
      type: string
      jsonPath: ".spec.rollout[*].mode"
    - name: On-Conflict
      type: string
      jsonPath: ".spec.onConflict"
    - name: Priority
      type: integer
      jsonPath: ".spec.priority"
    - name: Accepted
      type: string
      jsonPath: ".status.conditions[0].status"
    - name: Active
      type: string
      jsonPath: ".status.conditions[?(@.type==\"Active\")].status"
    - name: Namespaces
      type: integer
      jsonPath: ".status.namespaces"
    - name: Nodes
      type: integer
      jsonPath: ".status.nodes"
    - name: "Last Match"
      type: date
      jsonPath: ".status.lastMatchTime"
    - name: Age
      type: date
      jsonPath: ".metadata.creationTimestamp"
    - name: Reserved-Label
      type: string
      jsonPath: ".spec.reserve.label"
      priority: 1
    - name: Reserved-Taint
      type: string
      jsonPath: ".spec.reserve.taint"
      priority: 1
    - name: Message
      type: string
      jsonPath: ".status.conditions[0].message"
      priority: 1
    schema:
      openAPIV3Schema:
        description: "A ClusterUsherPolicy adds tolerations, node selectors and affinity to the pods that it matches, in any namespace. It can also reserve nodes for those pods."
        type: object
        required:
        - spec
        x-kubernetes-preserve-unknown-fields: true
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            type: object
            properties:
              match:
                type: object
                properties:
                  allPods:
                    type: boolean
                    description: "Set this to true to match every pod."
                    nullable: true
                  namespaces:
                    type: array
                    items:
                      type: string
                      nullable: true
                    description: "Matches if the pod's namespace has one of these names."
                    nullable: true
                  namespaceSelector:
                    type: object
                    properties:
                      matchLabels:
                        type: object
                        additionalProperties:
                          type: string
                          nullable: true
                        description: "Labels that must be there, with exactly these values."
                        nullable: true
                      matchExpressions:
                        type: array
                        items:
                          description: "A demand on one label."
                          type: object
                          properties:
                            key:
                              description: "The label's key."
                              type: string
                              nullable: true
                            operator:
                              description: "In, NotIn, Exists or DoesNotExist; for nodes also Gt or Lt."
                              type: string
                              enum:
                              - In
                              - NotIn
                              - Exists
                              - DoesNotExist
                              - Gt
                              - Lt
                              - ""
                              nullable: true
                            values:
                              description: "One or more for In and NotIn, none for Exists and DoesNotExist, one integer for Gt and Lt."
                              type: array
                              items:
                                type: string
                                nullable: true
                              nullable: true
                          nullable: true
                          x-kubernetes-preserve-unknown-fields: true
                        description: "Requirements that must all hold."
                        nullable: true
                    description: "Matches if the labels of the pod's namespace satisfy this selector."
                    nullable: true
                    x-kubernetes-preserve-unknown-fields: true
                  podSelector:
                    type: object
                    properties:
                      matchLabels:
                        type: object
                        additionalProperties:
                          type: string
                          nullable: true
                        description: "Labels that must be there, with exactly these values."
                        nullable: true
                      matchExpressions:
                        type: array
                        items:
                          description: "A demand on one label."
                          type: object
                          properties:
                            key:
                              description: "The label's key."
                              type: string
                              nullable: true
                            operator:
                              description: "In, NotIn, Exists or DoesNotExist; for nodes also Gt or Lt."
                              type: string
                              enum:
                              - In
                              - NotIn
                              - Exists
                              - DoesNotExist
                              - Gt
                              - Lt
                              - ""
                              nullable: true
                            values:
                              description: "One or more for In and NotIn, none for Exists and DoesNotExist, one integer for Gt and Lt."
                              type: array
                              items:
                                type: string
                                nullable: true
                              nullable: true
                          nullable: true
                          x-kubernetes-preserve-unknown-fields: true
                        description: "Requirements that must all hold."
                        nullable: true
                    description: "Matches if the pod's labels satisfy this selector."
                    nullable: true
                    x-kubernetes-preserve-unknown-fields: true
                  podAnnotations:
                    type: object
                    additionalProperties:
                      type: string
                      nullable: true
                    description: "Matches if the pod has all of these annotations. Each value may be a glob."
                    nullable: true
                  workloadKinds:
                    type: array
                    items:
                      type: string
                      nullable: true
                    description: "Matches if the pod's workload is of one of these kinds, such as Deployment, DaemonSet or Job. A CronJob's pods have the kind Job, and a pod with no controller has the kind None."
                    nullable: true
                  workloadNames:
                    type: array
                    items:
                      type: string
                      nullable: true
                    description: "Matches if the pod's workload, such as its Deployment, has one of these names."
                    nullable: true
                  serviceAccounts:
                    type: array
                    items:
                      type: string
                      nullable: true
                    description: "Matches if the pod's service account has one of these names."
                    nullable: true
                  priorityClasses:
                    type: array
                    items:
                      type: string
                      nullable: true
                    description: "Matches if the pod's PriorityClass has one of these names."
                    nullable: true
                  runtimeClasses:
                    type: array
                    items:
                      type: string
                      nullable: true
                    description: "Matches if the pod's RuntimeClass has one of these names."
                    nullable: true
                  images:
                    type: array
                    items:
                      type: string
                      nullable: true
                    description: "Matches if at least one container or init container runs one of these images. An image is compared both as the pod spells it and with its registry written out in full."
                    nullable: true
                  allImages:
                    type: array
                    items:
                      type: string
                      nullable: true
                    description: "Matches if every container and init container runs one of these images. An image is compared both as the pod spells it and with its registry written out in full."
                    nullable: true
                  requests:
                    type: array
                    items:
                      type: string
                      nullable: true
                    description: "Matches if the pod requests more than zero of one of these resources, such as nvidia.com/gpu."
                    nullable: true
                  selectsNodeLabels:
                    type: object
                    additionalProperties:
                      type: string
                      nullable: true
                    description: "Matches if the pod asks for nodes with these labels, by its nodeSelector or by an In expression of its required node affinity. This is allowed only in a policy that reserves nothing and adds only tolerations without tolerationSeconds."
                    nullable: true
                  minRequests:
                    type: object
                    additionalProperties:
                      x-kubernetes-preserve-unknown-fields: true
                      nullable: true
                    description: "Matches if the whole pod requests at least this much of each of these resources, such as {memory: 32Gi}. Requests are added up as the scheduler does it."
                    nullable: true
                  volumeTypes:
                    type: array
                    items:
                      type: string
                      nullable: true
                    description: "Matches if the pod has a volume of one of these types, such as emptyDir or hostPath."
                    nullable: true
                  privileged:
                    type: boolean
                    description: "If true, matches if a container or init container is privileged. If false, matches if none is."
                    nullable: true
                  constrainsNodeLabels:
                    type: object
                    additionalProperties:
                      type: string
                      nullable: true
                    description: "Matches if, for each entry, the pod's own nodeSelector or required node affinity has a requirement on such a key that names such a value. Keys and values may be globs, and the value \"*\" fits any requirement. This is not allowed in a policy that reserves nodes."
                    nullable: true
                description: "The pods that the policy applies to. Every field that you give must match. To match every pod, write {allPods: true}. Names may be globs with * and ?, except in label selectors."
                nullable: true
                x-kubernetes-preserve-unknown-fields: true
              exclude:
                type: array
                items:
                  description: "Selects pods. A pod must match every field that is given, and within a list it needs to match only one entry. Strings may be globs with * and ?, except in label selectors."
                  type: object
                  properties:
                    allPods:
                      description: "Set this to true to match every pod."
                      type: boolean
                      nullable: true
                    namespaces:
                      description: "Matches if the pod's namespace has one of these names."
                      type: array
                      items:
                        type: string
                        nullable: true
                      nullable: true
                    namespaceSelector:
                      description: "Matches if the labels of the pod's namespace satisfy this selector."
                      type: object
                      properties:
                        matchLabels:
                          description: "Labels that must be there, with exactly these values."
                          type: object
                          additionalProperties:
                            type: string
                            nullable: true
                          nullable: true
                        matchExpressions:
                          description: "Requirements that must all hold."
                          type: array
                          items:
                            description: "A demand on one label."
                            type: object
                            properties:
                              key:
                                description: "The label's key."
                                type: string
                                nullable: true
                              operator:
                                description: "In, NotIn, Exists or DoesNotExist; for nodes also Gt or Lt."
                                type: string
                                enum:
                                - In
                                - NotIn
                                - Exists
                                - DoesNotExist
                                - Gt
                                - Lt
                                - ""
                                nullable: true
                              values:
                                description: "One or more for In and NotIn, none for Exists and DoesNotExist, one integer for Gt and Lt."
                                type: array
                                items:
                                  type: string
                                  nullable: true
                                nullable: true
                            nullable: true
                            x-kubernetes-preserve-unknown-fields: true
                          nullable: true
                      nullable: true
                      x-kubernetes-preserve-unknown-fields: true
                    podSelector:
                      description: "Matches if the pod's labels satisfy this selector."
                      type: object
                      properties:
                        matchLabels:
                          description: "Labels that must be there, with exactly these values."
                          type: object
                          additionalProperties:
                            type: string
                            nullable: true
                          nullable: true
                        matchExpressions:
                          description: "Requirements that must all hold."
                          type: array
                          items:
                            description: "A demand on one label."
                            type: object
                            properties:
                              key:
                                description: "The label's key."
                                type: string
                                nullable: true
                              operator:
                                description: "In, NotIn, Exists or DoesNotExist; for nodes also Gt or Lt."
                                type: string
                                enum:
                                - In
                                - NotIn
                                - Exists
                                - DoesNotExist
                                - Gt
                                - Lt
                                - ""
                                nullable: true
                              values:
                                description: "One or more for In and NotIn, none for Exists and DoesNotExist, one integer for Gt and Lt."
                                type: array
                                items:
                                  type: string
                                  nullable: true
                                nullable: true
                            nullable: true
                            x-kubernetes-preserve-unknown-fields: true
                          nullable: true
                      nullable: true
                      x-kubernetes-preserve-unknown-fields: true
                    podAnnotations:
                      description: "Matches if the pod has all of these annotations. Each value may be a glob."
                      type: object
                      additionalProperties:
                        type: string
                        nullable: true
                      nullable: true
                    workloadKinds:
                      description: "Matches if the pod's workload is of one of these kinds, such as Deployment, DaemonSet or Job. A CronJob's pods have the kind Job, and a pod with no controller has the kind None."
                      type: array
                      items:
                        type: string
                        nullable: true
                      nullable: true
                    workloadNames:
                      description: "Matches if the pod's workload, such as its Deployment, has one of these names."
                      type: array
                      items:
                        type: string
                        nullable: true
                      nullable: true
                    serviceAccounts:
                      description: "Matches if the pod's service account has one of these names."
                      type: array
                      items:
                        type: string
                        nullable: true
                      nullable: true
                    priorityClasses:
                      description: "Matches if the pod's PriorityClass has one of these names."
                      type: array
                      items:
                        type: string
                        nullable: true
                      nullable: true
                    runtimeClasses:
                      description: "Matches if the pod's RuntimeClass has one of these names."
                      type: array
                      items:
                        type: string
                        nullable: true
                      nullable: true
                    images:
                      description: "Matches if at least one container or init container runs one of these images. An image is compared both as the pod spells it and with its registry written out in full."
                      type: array
                      items:
                        type: string
                        nullable: true
                      nullable: true
                    allImages:
                      description: "Matches if every container and init container runs one of these images. An image is compared both as the pod spells it and with its registry written out in full."
                      type: array
                      items:
                        type: string
                        nullable: true
                      nullable: true
                    requests:
                      description: "Matches if the pod requests more than zero of one of these resources, such as nvidia.com/gpu."
                      type: array
                      items:
                        type: string
                        nullable: true
                      nullable: true
                    minRequests:
                      description: "Matches if the whole pod requests at least this much of each of these resources, such as {memory: 32Gi}. Requests are added up as the scheduler does it."
                      type: object
                      additionalProperties:
                        x-kubernetes-preserve-unknown-fields: true
                        nullable: true
                      nullable: true
                    volumeTypes:
                      description: "Matches if the pod has a volume of one of these types, such as emptyDir or hostPath."
                      type: array
                      items:
                        type: string
                        nullable: true
                      nullable: true
                    privileged:
                      description: "If true, matches if a container or init container is privileged. If false, matches if none is."
                      type: boolean
                      nullable: true
                    constrainsNodeLabels:
                      description: "Matches if, for each entry, the pod's own nodeSelector or required node affinity has a requirement on such a key that names such a value. Keys and values may be globs, and the value \"*\" fits any requirement. This is not allowed in a policy that reserves nodes."
                      type: object
                      additionalProperties:
                        type: string
                        nullable: true
                      nullable: true
                  nullable: true
                  x-kubernetes-preserve-unknown-fields: true
                description: "Pods that the policy leaves alone even though `match` selects them. A pod is excluded if it matches any one entry."
                nullable: true
              inject:
                type: object
                properties:
                  tolerations:
                    type: array
                    items:
                      description: "Lets a pod onto nodes that have a matching taint."
                      type: object
                      properties:
                        key:
                          description: "The taint's key. Leave it out, with operator Exists, to tolerate every key."
                          type: string
                          nullable: true
                        operator:
                          description: "Equal (the default) compares the value; Exists takes any value."
                          type: string
                          enum:
                          - Equal
                          - Exists
                          - ""
                          nullable: true
                        value:
                          description: "The taint's value, for operator Equal."
                          type: string
                          nullable: true
                        effect:
                          description: "The taint's effect. Leave it out to tolerate every effect."
                          type: string
                          enum:
                          - NoSchedule
                          - PreferNoSchedule
                          - NoExecute
                          - ""
                          nullable: true
                        tolerationSeconds:
                          description: "How long the pod stays on a node after a NoExecute taint appears. Leave it out for no limit."
                          type: integer
                          format: int64
                          nullable: true
                      nullable: true
                      x-kubernetes-preserve-unknown-fields: true
                    description: "Appended, unless one of the pod's own already tolerates as much."
                    nullable: true
                  nodeSelector:
                    type: object
                    additionalProperties:
                      type: string
                      nullable: true
                    description: "Labels that the node must have."
                    nullable: true
                  affinity:
                    type: object
                    properties:
                      nodeAffinity:
                        type: object
                        properties:
                          requiredDuringSchedulingIgnoredDuringExecution:
                            type: object
                            properties:
                              nodeSelectorTerms:
                                type: array
                                items:
                                  description: "Requirements on a node, which must all hold."
                                  type: object
                                  properties:
                                    matchExpressions:
                                      description: "Requirements on the node's labels."
                                      type: array
                                      items:
                                        description: "A demand on one label."
                                        type: object
                                        properties:
                                          key:
                                            description: "The label's key."
                                            type: string
                                            nullable: true
                                          operator:
                                            description: "In, NotIn, Exists or DoesNotExist; for nodes also Gt or Lt."
                                            type: string
                                            enum:
                                            - In
                                            - NotIn
                                            - Exists
                                            - DoesNotExist
                                            - Gt
                                            - Lt
                                            - ""
                                            nullable: true
                                          values:
                                            description: "One or more for In and NotIn, none for Exists and DoesNotExist, one integer for Gt and Lt."
                                            type: array
                                            items:
                                              type: string
                                              nullable: true
                                            nullable: true
                                        nullable: true
                                        x-kubernetes-preserve-unknown-fields: true
                                      nullable: true
                                    matchFields:
                                      description: "Requirements on the node's name: key metadata.name, In or NotIn, one value."
                                      type: array
                                      items:
                                        description: "A demand on one label."
                                        type: object
                                        properties:
                                          key:
                                            description: "The label's key."
                                            type: string
                                            nullable: true
                                          operator:
                                            description: "In, NotIn, Exists or DoesNotExist; for nodes also Gt or Lt."
                                            type: string
                                            enum:
                                            - In
                                            - NotIn
                                            - Exists
                                            - DoesNotExist
                                            - Gt
                                            - Lt
                                            - ""
                                            nullable: true
                                          values:
                                            description: "One or more for In and NotIn, none for Exists and DoesNotExist, one integer for Gt and Lt."
                                            type: array
                                            items:
                                              type: string
                                              nullable: true
                                            nullable: true
                                        nullable: true
                                        x-kubernetes-preserve-unknown-fields: true
                                      nullable: true
                                  nullable: true
                                  x-kubernetes-preserve-unknown-fields: true
                                description: "Alternatives: a node must match at least one."
                                nullable: true
                            description: "The nodes that the pod may run on."
                            nullable: true
                            x-kubernetes-preserve-unknown-fields: true
                          preferredDuringSchedulingIgnoredDuringExecution:
                            type: array
                            items:
                              description: "Nodes that the scheduler favours."
                              type: object
                              properties:
                                weight:
                                  description: "How much it counts, from 1 to 100."
                                  type: integer
                                  format: int64
                                  default: 0
                                  nullable: true
                                preference:
                                  description: "The favoured nodes."
                                  type: object
                                  properties:
                                    matchExpressions:
                                      description: "Requirements on the node's labels."
                                      type: array
                                      items:
                                        description: "A demand on one label."
                                        type: object
                                        properties:
                                          key:
                                            description: "The label's key."
                                            type: string
                                            nullable: true
                                          operator:
                                            description: "In, NotIn, Exists or DoesNotExist; for nodes also Gt or Lt."
                                            type: string
                                            enum:
                                            - In
                                            - NotIn
                                            - Exists
                                            - DoesNotExist
                                            - Gt
                                            - Lt
                                            - ""
                                            nullable: true
                                          values:
                                            description: "One or more for In and NotIn, none for Exists and DoesNotExist, one integer for Gt and Lt."
                                            type: array
                                            items:
                                              type: string
                                              nullable: true
                                            nullable: true
                                        nullable: true
                                        x-kubernetes-preserve-unknown-fields: true
                                      nullable: true
                                    matchFields:
                                      description: "Requirements on the node's name: key metadata.name, In or NotIn, one value."
                                      type: array
                                      items:
                                        description: "A demand on one label."
                                        type: object
                                        properties:
                                          key:
                                            description: "The label's key."
                                            type: string
                                            nullable: true
                                          operator:
                                            description: "In, NotIn, Exists or DoesNotExist; for nodes also Gt or Lt."
                                            type: string
                                            enum:
                                            - In
                                            - NotIn
                                            - Exists
                                            - DoesNotExist
                                            - Gt
                                            - Lt
                                            - ""
                                            nullable: true
                                          values:
                                            description: "One or more for In and NotIn, none for Exists and DoesNotExist, one integer for Gt and Lt."
                                            type: array
                                            items:
                                              type: string
                                              nullable: true
                                            nullable: true
                                        nullable: true
                                        x-kubernetes-preserve-unknown-fields: true
                                      nullable: true
                                  nullable: true
                                  x-kubernetes-preserve-unknown-fields: true
                              nullable: true
                              x-kubernetes-preserve-unknown-fields: true
                            description: "The nodes that the scheduler tries first."
                            nullable: true
                        description: "Rules about nodes."
                        nullable: true
                        x-kubernetes-preserve-unknown-fields: true
                      podAffinity:
                        type: object
                        properties:
                          requiredDuringSchedulingIgnoredDuringExecution:
                            type: array
                            items:
                              description: "Some pods, and what counts as near them."
                              type: object
                              properties:
                                labelSelector:
                                  description: "The pods meant. A policy that leaves it out means the pod's siblings."
                                  type: object
                                  properties:
                                    matchLabels:
                                      description: "Labels that must be there, with exactly these values."
                                      type: object
                                      additionalProperties:
                                        type: string
                                        nullable: true
                                      nullable: true
                                    matchExpressions:
                                      description: "Requirements that must all hold."
                                      type: array
                                      items:
                                        description: "A demand on one label."
                                        type: object
                                        properties:
                                          key:
                                            description: "The label's key."
                                            type: string
                                            nullable: true
                                          operator:
                                            description: "In, NotIn, Exists or DoesNotExist; for nodes also Gt or Lt."
                                            type: string
                                            enum:
                                            - In
                                            - NotIn
                                            - Exists
                                            - DoesNotExist
                                            - Gt
                                            - Lt
                                            - ""
                                            nullable: true
                                          values:
                                            description: "One or more for In and NotIn, none for Exists and DoesNotExist, one integer for Gt and Lt."
                                            type: array
                                            items:
                                              type: string
                                              nullable: true
                                            nullable: true
                                        nullable: true
                                        x-kubernetes-preserve-unknown-fields: true
                                      nullable: true
                                  nullable: true
                                  x-kubernetes-preserve-unknown-fields: true
                                namespaces:
                                  description: "The namespaces of those pods. With no namespaceSelector either, the pod's own."
                                  type: array
                                  items:
                                    type: string
                                    nullable: true
                                  nullable: true
                                topologyKey:
                                  description: "The node label whose equal values count as near."
                                  type: string
                                  nullable: true
                                namespaceSelector:
                                  description: "More namespaces, by their labels."
                                  type: object
                                  properties:
                                    matchLabels:
                                      description: "Labels that must be there, with exactly these values."
                                      type: object
                                      additionalProperties:
                                        type: string
                                        nullable: true
                                      nullable: true
                                    matchExpressions:
                                      description: "Requirements that must all hold."
                                      type: array
                                      items:
                                        description: "A demand on one label."
                                        type: object
                                        properties:
                                          key:
                                            description: "The label's key."
                                            type: string
                                            nullable: true
                                          operator:
                                            description: "In, NotIn, Exists or DoesNotExist; for nodes also Gt or Lt."
                                            type: string
                                            enum:
                                            - In
                                            - NotIn
                                            - Exists
                                            - DoesNotExist
                                            - Gt
                                            - Lt
                                            - ""
                                            nullable: true
                                          values:
                                            description: "One or more for In and NotIn, none for Exists and DoesNotExist, one integer for Gt and Lt."
                                            type: array
                                            items:
                                              type: string
                                              nullable: true
                                            nullable: true
                                        nullable: true
                                        x-kubernetes-preserve-unknown-fields: true
                                      nullable: true
                                  nullable: true
                                  x-kubernetes-preserve-unknown-fields: true
                                matchLabelKeys:
                                  description: "Labels whose values those pods must share with this one."
                                  type: array
                                  items:
                                    type: string
                                    nullable: true
                                  nullable: true
                                mismatchLabelKeys:
                                  description: "Labels whose values those pods must not share with this one."
                                  type: array
                                  items:
                                    type: string
                                    nullable: true
                                  nullable: true
                              nullable: true
                              x-kubernetes-preserve-unknown-fields: true
                            description: "Terms that must all hold."
                            nullable: true
                          preferredDuringSchedulingIgnoredDuringExecution:
                            type: array
                            items:
                              description: "A pod affinity term that the scheduler tries to meet."
                              type: object
                              properties:
                                weight:
                                  description: "How much it counts, from 1 to 100."
                                  type: integer
                                  format: int64
                                  default: 0
                                  nullable: true
                                podAffinityTerm:
                                  description: "The term."
                                  type: object
                                  properties:
                                    labelSelector:
                                      description: "The pods meant. A policy that leaves it out means the pod's siblings."
                                      type: object
                                      properties:
                                        matchLabels:
                                          description: "Labels that must be there, with exactly these values."
                                          type: object
                                          additionalProperties:
                                            type: string
                                            nullable: true
                                          nullable: true
                                        matchExpressions:
                                          description: "Requirements that must all hold."
                                          type: array
                                          items:
                                            description: "A demand on one label."
                                            type: object
                                            properties:
                                              key:
                                                description: "The label's key."
                                                type: string
                                                nullable: true
                                              operator:
                                                description: "In, NotIn, Exists or DoesNotExist; for nodes also Gt or Lt."
                                                type: string
                                                enum:
                                                - In
                                                - NotIn
                                                - Exists
                                                - DoesNotExist
                                                - Gt
                                                - Lt
                                                - ""
                                                nullable: true
                                              values:
                                                description: "One or more for In and NotIn, none for Exists and DoesNotExist, one integer for Gt and Lt."
                                                type: array
                                                items:
                                                  type: string
                                                  nullable: true
                                                nullable: true
                                            nullable: true
                                            x-kubernetes-preserve-unknown-fields: true
                                          nullable: true
                                      nullable: true
                                      x-kubernetes-preserve-unknown-fields: true
                                    namespaces:
                                      description: "The namespaces of those pods. With no namespaceSelector either, the pod's own."
                                      type: array
                                      items:
                                        type: string
                                        nullable: true
                                      nullable: true
                                    topologyKey:
                                      description: "The node label whose equal values count as near."
                                      type: string
                                      nullable: true
                                    namespaceSelector:
                                      description: "More namespaces, by their labels."
                                      type: object
                                      properties:
                                        matchLabels:
                                          description: "Labels that must be there, with exactly these values."
                                          type: object
                                          additionalProperties:
                                            type: string
                                            nullable: true
                                          nullable: true
                                        matchExpressions:
                                          description: "Requirements that must all hold."
                                          type: array
                                          items:
                                            description: "A demand on one label."
                                            type: object
                                            properties:
                                              key:
                                                description: "The label's key."
                                                type: string
                                                nullable: true
                                              operator:
                                                description: "In, NotIn, Exists or DoesNotExist; for nodes also Gt or Lt."
                                                type: string
                                                enum:
                                                - In
                                                - NotIn
                                                - Exists
                                                - DoesNotExist
                                                - Gt
                                                - Lt
                                                - ""
                                                nullable: true
                                              values:
                                                description: "One or more for In and NotIn, none for Exists and DoesNotExist, one integer for Gt and Lt."
                                                type: array
                                                items:
                                                  type: string
                                                  nullable: true
                                                nullable: true
                                            nullable: true
                                            x-kubernetes-preserve-unknown-fields: true
                                          nullable: true
                                      nullable: true
                                      x-kubernetes-preserve-unknown-fields: true
                                    matchLabelKeys:
                                      description: "Labels whose values those pods must share with this one."
                                      type: array
                                      items:
                                        type: string
                                        nullable: true
                                      nullable: true
                                    mismatchLabelKeys:
                                      description: "Labels whose values those pods must not share with this one."
                                      type: array
                                      items:
                                        type: string
                                        nullable: true
                                      nullable: true
                                  nullable: true
                                  x-kubernetes-preserve-unknown-fields: true
                              nullable: true
                              x-kubernetes-preserve-unknown-fields: true
                            description: "Terms that the scheduler tries to meet."
                            nullable: true
                        description: "Pods to be near."
                        nullable: true
                        x-kubernetes-preserve-unknown-fields: true
                      podAntiAffinity:
                        type: object
                        properties:
                          requiredDuringSchedulingIgnoredDuringExecution:
                            type: array
                            items:
                              description: "Some pods, and what counts as near them."
                              type: object
                              properties:
                                labelSelector:
                                  description: "The pods meant. A policy that leaves it out means the pod's siblings."
                                  type: object
                                  properties:
                                    matchLabels:
                                      description: "Labels that must be there, with exactly these values."
                                      type: object
                                      additionalProperties:
                                        type: string
                                        nullable: true
                                      nullable: true
                                    matchExpressions:
                                      description: "Requirements that must all hold."
                                      type: array
                                      items:
                                        description: "A demand on one label."
                                        type: object
                                        properties:
                                          key:
                                            description: "The label's key."
                                            type: string
                                            nullable: true
                                          operator:
                                            description: "In, NotIn, Exists or DoesNotExist; for nodes also Gt or Lt."
                                            type: string
                                            enum:
                                            - In
                                            - NotIn
                                            - Exists
                                            - DoesNotExist
                                            - Gt
                                            - Lt
                                            - ""
                                            nullable: true
                                          values:
                                            description: "One or more for In and NotIn, none for Exists and DoesNotExist, one integer for Gt and Lt."
                                            type: array
                                            items:
                                              type: string
                                              nullable: true
                                            nullable: true
                                        nullable: true
                                        x-kubernetes-preserve-unknown-fields: true
                                      nullable: true
                                  nullable: true
                                  x-kubernetes-preserve-unknown-fields: true
                                namespaces:
                                  description: "The namespaces of those pods. With no namespaceSelector either, the pod's own."
                                  type: array
                                  items:
                                    type: string
                                    nullable: true
                                  nullable: true
                                topologyKey:
                                  description: "The node label whose equal values count as near."
                                  type: string
                                  nullable: true
                                namespaceSelector:
                                  description: "More namespaces, by their labels."
                                  type: object
                                  properties:
                                    matchLabels:
                                      description: "Labels that must be there, with exactly these values."
                                      type: object
                                      additionalProperties:
                                        type: string
                                        nullable: true
                                      nullable: true
                                    matchExpressions:
                                      description: "Requirements that must all hold."
                                      type: array
                                      items:
                                        description: "A demand on one label."
                                        type: object
                                        properties:
                                          key:
                                            description: "The label's key."
                                            type: string
                                            nullable: true
                                          operator:
                                            description: "In, NotIn, Exists or DoesNotExist; for nodes also Gt or Lt."
                                            type: string
                                            enum:
                                            - In
                                            - NotIn
                                            - Exists
                                            - DoesNotExist
                                            - Gt
                                            - Lt
                                            - ""
                                            nullable: true
                                          values:
                                            description: "One or more for In and NotIn, none for Exists and DoesNotExist, one integer for Gt and Lt."
                                            type: array
                                            items:
                                              type: string
                                              nullable: true
                                            nullable: true
                                        nullable: true
                                        x-kubernetes-preserve-unknown-fields: true
                                      nullable: true
                                  nullable: true
                                  x-kubernetes-preserve-unknown-fields: true
                                matchLabelKeys:
                                  description: "Labels whose values those pods must share with this one."
                                  type: array
                                  items:
                                    type: string
                                    nullable: true
                                  nullable: true
                                mismatchLabelKeys:
                                  description: "Labels whose values those pods must not share with this one."
                                  type: array
                                  items:
                                    type: string
                                    nullable: true
                                  nullable: true
                              nullable: true
                              x-kubernetes-preserve-unknown-fields: true
                            description: "Terms that must all hold."
                            nullable: true
                          preferredDuringSchedulingIgnoredDuringExecution:
                            type: array
                            items:
                              description: "A pod affinity term that the scheduler tries to meet."
                              type: object
                              properties:
                                weight:
                                  description: "How much it counts, from 1 to 100."
                                  type: integer
                                  format: int64
                                  default: 0
                                  nullable: true
                                podAffinityTerm:
                                  description: "The term."
                                  type: object
                                  properties:
                                    labelSelector:
                                      description: "The pods meant. A policy that leaves it out means the pod's siblings."
                                      type: object
                                      properties:
                                        matchLabels:
                                          description: "Labels that must be there, with exactly these values."
                                          type: object
                                          additionalProperties:
                                            type: string
                                            nullable: true
                                          nullable: true
                                        matchExpressions:
                                          description: "Requirements that must all hold."
                                          type: array
                                          items:
                                            description: "A demand on one label."
                                            type: object
                                            properties:
                                              key:
                                                description: "The label's key."
                                                type: string
                                                nullable: true
                                              operator:
                                                description: "In, NotIn, Exists or DoesNotExist; for nodes also Gt or Lt."
                                                type: string
                                                enum:
                                                - In
                                                - NotIn
                                                - Exists
                                                - DoesNotExist
                                                - Gt
                                                - Lt
                                                - ""
                                                nullable: true
                                              values:
                                                description: "One or more for In and NotIn, none for Exists and DoesNotExist, one integer for Gt and Lt."
                                                type: array
                                                items:
                                                  type: string
                                                  nullable: true
                                                nullable: true
                                            nullable: true
                                            x-kubernetes-preserve-unknown-fields: true
                                          nullable: true
                                      nullable: true
                                      x-kubernetes-preserve-unknown-fields: true
                                    namespaces:
                                      description: "The namespaces of those pods. With no namespaceSelector either, the pod's own."
                                      type: array
                                      items:
                                        type: string
                                        nullable: true
                                      nullable: true
                                    topologyKey:
                                      description: "The node label whose equal values count as near."
                                      type: string
                                      nullable: true
                                    namespaceSelector:
                                      description: "More namespaces, by their labels."
                                      type: object
                                      properties:
                                        matchLabels:
                                          description: "Labels that must be there, with exactly these values."
                                          type: object
                                          additionalProperties:
                                            type: string
                                            nullable: true
                                          nullable: true
                                        matchExpressions:
                                          description: "Requirements that must all hold."
                                          type: array
                                          items:
                                            description: "A demand on one label."
                                            type: object
                                            properties:
                                              key:
                                                description: "The label's key."
                                                type: string
                                                nullable: true
                                              operator:
                                                description: "In, NotIn, Exists or DoesNotExist; for nodes also Gt or Lt."
                                                type: string
                                                enum:
                                                - In
                                                - NotIn
                                                - Exists
                                                - DoesNotExist
                                                - Gt
                                                - Lt
                                                - ""
                                                nullable: true
                                              values:
                                                description: "One or more for In and NotIn, none for Exists and DoesNotExist, one integer for Gt and Lt."
                                                type: array
                                                items:
                                                  type: string
                                                  nullable: true
                                                nullable: true
                                            nullable: true
                                            x-kubernetes-preserve-unknown-fields: true
                                          nullable: true
                                      nullable: true
                                      x-kubernetes-preserve-unknown-fields: true
                                    matchLabelKeys:
                                      description: "Labels whose values those pods must share with this one."
                                      type: array
                                      items:
                                        type: string
                                        nullable: true
                                      nullable: true
                                    mismatchLabelKeys:
                                      description: "Labels whose values those pods must not share with this one."
                                      type: array
                                      items:
                                        type: string
                                        nullable: true
                                      nullable: true
                                  nullable: true
                                  x-kubernetes-preserve-unknown-fields: true
                              nullable: true
                              x-kubernetes-preserve-unknown-fields: true
                            description: "Terms that the scheduler tries to meet."
                            nullable: true
                        description: "Pods to stay away from."
                        nullable: true
                        x-kubernetes-preserve-unknown-fields: true
                    description: "Node affinity, pod affinity and pod anti-affinity, merged with the pod's own."
                    nullable: true
                    x-kubernetes-preserve-unknown-fields: true
                  topologySpreadConstraints:
                    type: array
                    items:
                      description: "Spreads pods evenly over the values of a node label."
                      type: object
                      properties:
                        maxSkew:
                          description: "The most by which two domains' pod counts may differ."
                          type: integer
                          format: int64
                          default: 0
                          nullable: true
                        topologyKey:
                          description: "The node label whose values are the domains."
                          type: string
                          nullable: true
                        whenUnsatisfiable:
                          description: "DoNotSchedule or ScheduleAnyway."
                          type: string
                          enum:
                          - DoNotSchedule
                          - ScheduleAnyway
                          - ""
                          nullable: true
                        labelSelector:
                          description: "The pods counted. A policy that leaves it out means the pod's siblings."
                          type: object
                          properties:
                            matchLabels:
                              description: "Labels that must be there, with exactly these values."
                              type: object
                              additionalProperties:
                                type: string
                                nullable: true
                              nullable: true
                            matchExpressions:
                              description: "Requirements that must all hold."
                              type: array
                              items:
                                description: "A demand on one label."
                                type: object
                                properties:
                                  key:
                                    description: "The label's key."
                                    type: string
                                    nullable: true
                                  operator:
                                    description: "In, NotIn, Exists or DoesNotExist; for nodes also Gt or Lt."
                                    type: string
                                    enum:
                                    - In
                                    - NotIn
                                    - Exists
                                    - DoesNotExist
                                    - Gt
                                    - Lt
                                    - ""
                                    nullable: true
                                  values:
                                    description: "One or more for In and NotIn, none for Exists and DoesNotExist, one integer for Gt and Lt."
                                    type: array
                                    items:
                                      type: string
                                      nullable: true
                                    nullable: true
                                nullable: true
                                x-kubernetes-preserve-unknown-fields: true
                              nullable: true
                          nullable: true
                          x-kubernetes-preserve-unknown-fields: true
                        minDomains:
                          description: "With fewer domains than this, the emptiest counts as holding no pods. Needs DoNotSchedule."
                          type: integer
                          format: int64
                          nullable: true
                        nodeAffinityPolicy:
                          description: "Honor (the default) counts only nodes that meet the pod's selector and node affinity."
                          type: string
                          enum:
                          - Honor
                          - Ignore
                          - ""
                          nullable: true
                        nodeTaintsPolicy:
                          description: "Honor counts only nodes whose taints the pod tolerates. The default is Ignore."
                          type: string
                          enum:
                          - Honor
                          - Ignore
                          - ""
                          nullable: true
                        matchLabelKeys:
                          description: "Labels whose values the counted pods must share with this one."
                          type: array
                          items:
                            type: string
                            nullable: true
                          nullable: true
                      nullable: true
                      x-kubernetes-preserve-unknown-fields: true
                    description: "Each is added unless the pod already spreads over that topology key."
                    nullable: true
                  schedulerName:
                    type: string
                    description: "Replaces the default scheduler, and no other."
                    nullable: true
                  labels:
                    type: object
                    additionalProperties:
                      type: string
                      nullable: true
                    description: "Labels, each added if the pod lacks its key. A DaemonSet's pods get them, but not its template."
                    nullable: true
                  annotations:
                    type: object
                    additionalProperties:
                      type: string
                      nullable: true
                    description: "Annotations, each added if the pod lacks its key. A DaemonSet's pods get them, but not its template."
                    nullable: true
                  priorityClassName:
                    type: string
                    description: "Set if the pod names no PriorityClass. If it names another, onConflict decides."
                    nullable: true
                  runtimeClassName:
                    type: string
                    description: "Set if the pod names no RuntimeClass. If it names another, onConflict decides."
                    nullable: true
                description: "What to add to each pod, written as in a pod. Class names, and the values of labels, annotations, tolerations, nodeSelector and node affinity may use $(namespace.name), $(namespace.labels.KEY) and $(namespace.annotations.KEY), which are replaced by the name, a label or an annotation of the pod's namespace."
                nullable: true
                x-kubernetes-preserve-unknown-fields: true
              remove:
                type: object
                properties:
                  nodeLabels:
                    type: array
                    items:
                      type: string
                      nullable: true
                    description: "The keys of node labels. The pod loses its own nodeSelector entries, and its required and preferred node affinity, on these keys. A key that the pod's RuntimeClass or its namespace's node selector annotation sets is kept."
                    nullable: true
                description: "What to take out of each pod, before any policy adds to it."
                nullable: true
                x-kubernetes-preserve-unknown-fields: true
              onConflict:
                type: string
                enum:
                - Deny
                - Skip
                - Override
                description: "What happens when no node could satisfy both the pod's own requirements and the policy's. Deny refuses the pod. Skip admits the pod without applying the policy. Override removes the pod's requirements on the node labels that the policy uses, and then applies the policy. A pod that names another class than the policy does is a conflict too."
                default: Deny
                nullable: true
              priority:
                type: integer
                format: int32
                description: "When two policies conflict, the one with the higher priority wins. A ClusterUsherPolicy always wins over an UsherPolicy, whatever their priorities."
                minimum: -2147483648
                maximum: 2147483647
                default: 0
                nullable: true
              mode:
                type: string
                enum:
                - Enforce
                - Warn
                - Audit
                description: "Enforce changes pods, and refuses them where it must. Audit changes and refuses nothing, and only records what the policy would have done. Warn is like Audit, but also sends a warning to the client that creates the pod."
                default: Enforce
                nullable: true
              rollout:
                type: array
                items:
                  description: "A stage of a rollout, which sets the mode for some namespaces or for a percentage of their workloads."
                  type: object
                  properties:
                    namespaces:
                      description: "The stage applies in the namespaces with these names, which may be globs."
                      type: array
                      items:
                        type: string
                        nullable: true
                      nullable: true
                    namespaceSelector:
                      description: "The stage applies in the namespaces whose labels satisfy this selector."
                      type: object
                      properties:
                        matchLabels:
                          description: "Labels that must be there, with exactly these values."
                          type: object
                          additionalProperties:
                            type: string
                            nullable: true
                          nullable: true
                        matchExpressions:
                          description: "Requirements that must all hold."
                          type: array
                          items:
                            description: "A demand on one label."
                            type: object
                            properties:
                              key:
                                description: "The label's key."
                                type: string
                                nullable: true
                              operator:
                                description: "In, NotIn, Exists or DoesNotExist; for nodes also Gt or Lt."
                                type: string
                                enum:
                                - In
                                - NotIn
                                - Exists
                                - DoesNotExist
                                - Gt
                                - Lt
                                - ""
                                nullable: true
                              values:
                                description: "One or more for In and NotIn, none for Exists and DoesNotExist, one integer for Gt and Lt."
                                type: array
                                items:
                                  type: string
                                  nullable: true
                                nullable: true
                            nullable: true
                            x-kubernetes-preserve-unknown-fields: true
                          nullable: true
                      nullable: true
                      x-kubernetes-preserve-unknown-fields: true
                    workloadPercent:
                      description: "The percentage of workloads that the stage applies to. They are chosen by a fixed hash, so raising the percentage adds workloads and never removes one."
                      type: integer
                      minimum: 0
                      maximum: 100
                      nullable: true
                    mode:
                      description: "The mode for the pods that this stage applies to: Enforce, Warn or Audit."
                      type: string
                      enum:
                      - Enforce
                      - Warn
                      - Audit
                      nullable: true
                  nullable: true
                  x-kubernetes-preserve-unknown-fields: true
                description: "Stages that give some namespaces or workloads a different mode. The first stage that matches a pod sets its mode. If no stage matches, the policy's own `mode` applies."
                nullable: true
              reserve:
                type: object
                properties:
                  label:
                    type: string
                    description: "The label of the reserved nodes, as key=value, or as key alone for any value. If the value is a substitution such as $(namespace.name), each namespace gets the nodes with its own value and is kept off the others."
                    nullable: true
                  taint:
                    type: string
                    description: "The taint of the reserved nodes, as key=value:Effect, or as key:Effect for any value. Effect is NoSchedule or NoExecute. The value may be a substitution, as in `label`."
                    nullable: true
                  alsoAllow:
                    type: array
                    items:
                      description: "Selects pods. A pod must match every field that is given, and within a list it needs to match only one entry. Strings may be globs with * and ?, except in label selectors."
                      type: object
                      properties:
                        allPods:
                          description: "Set this to true to match every pod."
                          type: boolean
                          nullable: true
                        namespaces:
                          description: "Matches if the pod's namespace has one of these names."
                          type: array
                          items:
                            type: string
                            nullable: true
                          nullable: true
                        namespaceSelector:
                          description: "Matches if the labels of the pod's namespace satisfy this selector."
                          type: object
                          properties:
                            matchLabels:
                              description: "Labels that must be there, with exactly these values."
                              type: object
                              additionalProperties:
                                type: string
                                nullable: true
                              nullable: true
                            matchExpressions:
                              description: "Requirements that must all hold."
                              type: array
                              items:
                                description: "A demand on one label."
                                type: object
                                properties:
                                  key:
                                    description: "The label's key."
                                    type: string
                                    nullable: true
                                  operator:
                                    description: "In, NotIn, Exists or DoesNotExist; for nodes also Gt or Lt."
                                    type: string
                                    enum:
                                    - In
                                    - NotIn
                                    - Exists
                                    - DoesNotExist
                                    - Gt
                                    - Lt
                                    - ""
                                    nullable: true
                                  values:
                                    description: "One or more for In and NotIn, none for Exists and DoesNotExist, one integer for Gt and Lt."
                                    type: array
                                    items:
                                      type: string
                                      nullable: true
                                    nullable: true
                                nullable: true
                                x-kubernetes-preserve-unknown-fields: true
                              nullable: true
                          nullable: true
                          x-kubernetes-preserve-unknown-fields: true
                        podSelector:
                          description: "Matches if the pod's labels satisfy this selector."
                          type: object
                          properties:
                            matchLabels:
                              description: "Labels that must be there, with exactly these values."
                              type: object
                              additionalProperties:
                                type: string
                                nullable: true
                              nullable: true
                            matchExpressions:
                              description: "Requirements that must all hold."
                              type: array
                              items:
                                description: "A demand on one label."
                                type: object
                                properties:
                                  key:
                                    description: "The label's key."
                                    type: string
                                    nullable: true
                                  operator:
                                    description: "In, NotIn, Exists or DoesNotExist; for nodes also Gt or Lt."
                                    type: string
                                    enum:
                                    - In
                                    - NotIn
                                    - Exists
                                    - DoesNotExist
                                    - Gt
                                    - Lt
                                    - ""
                                    nullable: true
                                  values:
                                    description: "One or more for In and NotIn, none for Exists and DoesNotExist, one integer for Gt and Lt."
                                    type: array
                                    items:
                                      type: string
                                      nullable: true
                                    nullable: true
                                nullable: true
                                x-kubernetes-preserve-unknown-fields: true
                              nullable: true
                          nullable: true
                          x-kubernetes-preserve-unknown-fields: true
                        podAnnotations:
                          description: "Matches if the pod has all of these annotations. Each value may be a glob."
                          type: object
                          additionalProperties:
                            type: string
                            nullable: true
                          nullable: true
                        workloadKinds:
                          description: "Matches if the pod's workload is of one of these kinds, such as Deployment, DaemonSet or Job. A CronJob's pods have the kind Job, and a pod with no controller has the kind None."
                          type: array
                          items:
                            type: string
                            nullable: true
                          nullable: true
                        workloadNames:
                          description: "Matches if the pod's workload, such as its Deployment, has one of these names."
                          type: array
                          items:
                            type: string
                            nullable: true
                          nullable: true
                        serviceAccounts:
                          description: "Matches if the pod's service account has one of these names."
                          type: array
                          items:
                            type: string
                            nullable: true
                          nullable: true
                        priorityClasses:
                          description: "Matches if the pod's PriorityClass has one of these names."
                          type: array
                          items:
                            type: string
                            nullable: true
                          nullable: true
                        runtimeClasses:
                          description: "Matches if the pod's RuntimeClass has one of these names."
                          type: array
                          items:
                            type: string
                            nullable: true
                          nullable: true
                        images:
                          description: "Matches if at least one container or init container runs one of these images. An image is compared both as the pod spells it and with its registry written out in full."
                          type: array
                          items:
                            type: string
                            nullable: true
                          nullable: true
                        allImages:
                          description: "Matches if every container and init container runs one of these images. An image is compared both as the pod spells it and with its registry written out in full."
                          type: array
                          items:
                            type: string
                            nullable: true
                          nullable: true
                        requests:
                          description: "Matches if the pod requests more than zero of one of these resources, such as nvidia.com/gpu."
                          type: array
                          items:
                            type: string
                            nullable: true
                          nullable: true
                        minRequests:
                          description: "Matches if the whole pod requests at least this much of each of these resources, such as {memory: 32Gi}. Requests are added up as the scheduler does it."
                          type: object
                          additionalProperties:
                            x-kubernetes-preserve-unknown-fields: true
                            nullable: true
                          nullable: true
                        volumeTypes:
                          description: "Matches if the pod has a volume of one of these types, such as emptyDir or hostPath."
                          type: array
                          items:
                            type: string
                            nullable: true
                          nullable: true
                        privileged:
                          description: "If true, matches if a container or init container is privileged. If false, matches if none is."
                          type: boolean
                          nullable: true
                      nullable: true
                      x-kubernetes-preserve-unknown-fields: true
                    description: "Other pods that may run on the reserved nodes. The policy adds nothing to them."
                    nullable: true
                description: "Reserves nodes for the pods that the policy matches. Other pods are kept off those nodes, even if they tolerate the nodes' taints. Name the nodes by a label, a taint or both."
                nullable: true
                x-kubernetes-preserve-unknown-fields: true
            description: "Which pods the policy applies to, and what it adds to them."
            nullable: true
            x-kubernetes-preserve-unknown-fields: true
          status:
            description: "Whether usher accepted the policy, and what it applies to. usher writes this field."
            type: object
            properties:
              conditions:
                description: "The first two conditions are Accepted and Active. NodesMarked follows them while a reserved node lacks its label or its taint, and ClassesExist while the policy injects a class that does not exist."
                type: array
                items:
                  type: object
                  properties:
                    type:
                      type: string
                      description: "Accepted, Active, NodesMarked or ClassesExist."
                    status:
                      type: string
                      description: "Accepted is True when the spec is valid. Active is True once the API server has been told to send usher the policy's pods."
                    reason:
                      type: string
                      description: "For Accepted, Valid means that usher uses the spec. Invalid means that the policy is not applied. InvalidEdit means that the spec is invalid, and acceptedSpec stays in force. QuotaExceeded means that the namespace has no room for the policy."
                    message:
                      type: string
                      description: "What is wrong, if anything is."
                    observedGeneration:
                      type: integer
                      description: "The metadata.generation of the spec that usher checked."
                    lastTransitionTime:
                      type: string
                      description: "When the condition's status last changed."
              namespaces:
                type: integer
                description: "How many namespaces the policy could match pods in."
              nodes:
                type: integer
                description: "How many nodes meet the node selector and the required node affinity that the policy injects."
              lastMatchTime:
                type: string
                description: "When the policy last had a say in a new pod or a DaemonSet. Dry runs do not count, and it may lag by some minutes."
              acceptedSpec:
                description: "The last valid spec. It stays in force if an invalid edit is stored."
                type: object
                x-kubernetes-map-type: atomic
                x-kubernetes-preserve-unknown-fields: true
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: usherpolicies.placement.usher
  annotations:
    argocd.argoproj.io/sync-options: "Delete=false,Prune=false"
    kustomize.toolkit.fluxcd.io/prune: disabled
spec:
  group: placement.usher
  scope: Namespaced
  names:
    kind: UsherPolicy
    plural: usherpolicies
    singular: usherpolicy
    categories:
    - usher
  versions:
  - name: v1alpha1
    served: true
    storage: true
    subresources:
      status: {}
    additionalPrinterColumns:
    - name: Mode
      type: string
      jsonPath: ".spec.mode"
    - name: On-Conflict
      type: string
      jsonPath: ".spec.onConflict"
    - name: Priority
      type: integer
      jsonPath: ".spec.priority"
    - name: Accepted
      type: string
      jsonPath: ".status.conditions[0].status"
    - name: Active
      type: string
      jsonPath: ".status.conditions[?(@.type==\"Active\")].status"
    - name: Namespaces
      type: integer
      jsonPath: ".status.namespaces"
    - name: Nodes
      type: integer
      jsonPath: ".status.nodes"
    - name: "Last Match"
      type: date
      jsonPath: ".status.lastMatchTime"
    - name: Age
      type: date
      jsonPath: ".metadata.creationTimestamp"
    - name: Message
      type: string
      jsonPath: ".status.conditions[0].message"
      priority: 1
    schema:
      openAPIV3Schema:
        description: "An UsherPolicy adds tolerations, node selectors and affinity to the pods that it matches in its own namespace."
        type: object
        required:
        - spec
        x-kubernetes-preserve-unknown-fields: true
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            type: object
            properties:
              match:
                type: object
                properties:
                  allPods:
                    type: boolean
                    description: "Set this to true to match every pod."
                    nullable: true
                  podSelector:
                    type: object
                    properties:
                      matchLabels:
                        type: object
                        additionalProperties:
                          type: string
                          nullable: true
                        description: "Labels that must be there, with exactly these values."
                        nullable: true
                      matchExpressions:
                        type: array
                        items:
                          description: "A demand on one label."
                          type: object
                          properties:
                            key:
                              description: "The label's key."
                              type: string
                              nullable: true
                            operator:
                              description: "In, NotIn, Exists or DoesNotExist; for nodes also Gt or Lt."
                              type: string
                              enum:
                              - In
                              - NotIn
                              - Exists
                              - DoesNotExist
                              - Gt
                              - Lt
                              - ""
                              nullable: true
                            values:
                              description: "One or more for In and NotIn, none for Exists and DoesNotExist, one integer for Gt and Lt."
                              type: array
                              items:
                                type: string
                                nullable: true
                              nullable: true
                          nullable: true
                          x-kubernetes-preserve-unknown-fields: true
                        description: "Requirements that must all hold."
                        nullable: true
                    description: "Matches if the pod's labels satisfy this selector."
                    nullable: true
                    x-kubernetes-preserve-unknown-fields: true
                  podAnnotations:
                    type: object
                    additionalProperties:
                      type: string
                      nullable: true
                    description: "Matches if the pod has all of these annotations. Each value may be a glob."
                    nullable: true
                  workloadKinds:
                    type: array
                    items:
                      type: string
                      nullable: true
                    description: "Matches if the pod's workload is of one of these kinds, such as Deployment, DaemonSet or Job. A CronJob's pods have the kind Job, and a pod with no controller has the kind None."
                    nullable: true
                  workloadNames:
                    type: array
                    items:
                      type: string
                      nullable: true
                    description: "Matches if the pod's workload, such as its Deployment, has one of these names."
                    nullable: true
                  serviceAccounts:
                    type: array
                    items:
                      type: string
                      nullable: true
                    description: "Matches if the pod's service account has one of these names."
                    nullable: true
                  priorityClasses:
                    type: array
                    items:
                      type: string
                      nullable: true
                    description: "Matches if the pod's PriorityClass has one of these names."
                    nullable: true
                  runtimeClasses:
                    type: array
                    items:
                      type: string
                      nullable: true
                    description: "Matches if the pod's RuntimeClass has one of these names."
                    nullable: true
                  images:
                    type: array
                    items:
                      type: string
                      nullable: true
                    description: "Matches if at least one container or init container runs one of these images. An image is compared both as the pod spells it and with its registry written out in full."
                    nullable: true
                  allImages:
                    type: array
                    items:
                      type: string
                      nullable: true
                    description: "Matches if every container and init container runs one of these images. An image is compared both as the pod spells it and with its registry written out in full."
                    nullable: true
                  requests:
                    type: array
                    items:
                      type: string
                      nullable: true
                    description: "Matches if the pod requests more than zero of one of these resources, such as nvidia.com/gpu."
                    nullable: true
                  selectsNodeLabels:
                    type: object
                    additionalProperties:
                      type: string
                      nullable: true
                    description: "Matches if the pod asks for nodes with these labels, by its nodeSelector or by an In expression of its required node affinity. This is allowed only in a policy that reserves nothing and adds only tolerations without tolerationSeconds."
                    nullable: true
                  minRequests:
                    type: object
                    additionalProperties:
                      x-kubernetes-preserve-unknown-fields: true
                      nullable: true
                    description: "Matches if the whole pod requests at least this much of each of these resources, such as {memory: 32Gi}. Requests are added up as the scheduler does it."
                    nullable: true
                  volumeTypes:
                    type: array
                    items:
                      type: string
                      nullable: true
                    description: "Matches if the pod has a volume of one of these types, such as emptyDir or hostPath."
                    nullable: true
                  privileged:
                    type: boolean
                    description: "If true, matches if a container or init container is privileged. If false, matches if none is."
                    nullable: true
                  constrainsNodeLabels:
                    type: object
                    additionalProperties:
                      type: string
                      nullable: true
                    description: "Matches if, for each entry, the pod's own nodeSelector or required node affinity has a requirement on such a key that names such a value. Keys and values may be globs, and the value \"*\" fits any requirement. This is not allowed in a policy that reserves nodes."
                    nullable: true
                description: "The pods that the policy applies to. Every field that you give must match. To match every pod, write {allPods: true}. Names may be globs with * and ?, except in label selectors."
                nullable: true
                x-kubernetes-preserve-unknown-fields: true
              exclude:
                type: array
                items:
                  description: "Selects pods. A pod must match every field that is given, and within a list it needs to match only one entry. Strings may be globs with * and ?, except in label selectors."
                  type: object
                  properties:
                    allPods:
                      description: "Set this to true to match every pod."
                      type: boolean
                      nullable: true
                    podSelector:
                      description: "Matches if the pod's labels satisfy this selector."
                      type: object
                      properties:
                        matchLabels:
                          description: "Labels that must be there, with exactly these values."
                          type: object
                          additionalProperties:
                            type: string
                            nullable: true
                          nullable: true
                        matchExpressions:
                          description: "Requirements that must all hold."
                          type: array
                          items:
                            description: "A demand on one label."
                            type: object
                            properties:
                              key:
                                description: "The label's key."
                                type: string
                                nullable: true
                              operator:
                                description: "In, NotIn, Exists or DoesNotExist; for nodes also Gt or Lt."
                                type: string
                                enum:
                                - In
                                - NotIn
                                - Exists
                                - DoesNotExist
                                - Gt
                                - Lt
                                - ""
                                nullable: true
                              values:
                                description: "One or more for In and NotIn, none for Exists and DoesNotExist, one integer for Gt and Lt."
                                type: array
                                items:
                                  type: string
                                  nullable: true
                                nullable: true
                            nullable: true
                            x-kubernetes-preserve-unknown-fields: true
                          nullable: true
                      nullable: true
                      x-kubernetes-preserve-unknown-fields: true
                    podAnnotations:
                      description: "Matches if the pod has all of these annotations. Each value may be a glob."
                      type: object
                      additionalProperties:
                        type: string
                        nullable: true
                      nullable: true
                    workloadKinds:
                      description: "Matches if the pod's workload is of one of these kinds, such as Deployment, DaemonSet or Job. A CronJob's pods have the kind Job, and a pod with no controller has the kind None."
                      type: array
                      items:
                        type: string
                        nullable: true
                      nullable: true
                    workloadNames:
                      description: "Matches if the pod's workload, such as its Deployment, has one of these names."
                      type: array
                      items:
                        type: string
                        nullable: true
                      nullable: true
                    serviceAccounts:
                      description: "Matches if the pod's service account has one of these names."
                      type: array
                      items:
                        type: string
                        nullable: true
                      nullable: true
                    priorityClasses:
                      description: "Matches if the pod's PriorityClass has one of these names."
                      type: array
                      items:
                        type: string
                        nullable: true
                      nullable: true
                    runtimeClasses:
                      description: "Matches if the pod's RuntimeClass has one of these names."
                      type: array
                      items:
                        type: string
                        nullable: true
                      nullable: true
                    images:
                      description: "Matches if at least one container or init container runs one of these images. An image is compared both as the pod spells it and with its registry written out in full."
                      type: array
                      items:
                        type: string
                        nullable: true
                      nullable: true
                    allImages:
                      description: "Matches if every container and init container runs one of these images. An image is compared both as the pod spells it and with its registry written out in full."
                      type: array
                      items:
                        type: string
                        nullable: true
                      nullable: true
                    requests:
                      description: "Matches if the pod requests more than zero of one of these resources, such as nvidia.com/gpu."
                      type: array
                      items:
                        type: string
                        nullable: true
                      nullable: true
                    minRequests:
                      description: "Matches if the whole pod requests at least this much of each of these resources, such as {memory: 32Gi}. Requests are added up as the scheduler does it."
                      type: object
                      additionalProperties:
                        x-kubernetes-preserve-unknown-fields: true
                        nullable: true
                      nullable: true
                    volumeTypes:
                      description: "Matches if the pod has a volume of one of these types, such as emptyDir or hostPath."
                      type: array
                      items:
                        type: string
                        nullable: true
                      nullable: true
                    privileged:
                      description: "If true, matches if a container or init container is privileged. If false, matches if none is."
                      type: boolean
                      nullable: true
                    constrainsNodeLabels:
                      description: "Matches if, for each entry, the pod's own nodeSelector or required node affinity has a requirement on such a key that names such a value. Keys and values may be globs, and the value \"*\" fits any requirement. This is not allowed in a policy that reserves nodes."
                      type: object
                      additionalProperties:
                        type: string
                        nullable: true
                      nullable: true
                  nullable: true
                  x-kubernetes-preserve-unknown-fields: true
                description: "Pods that the policy leaves alone even though `match` selects them. A pod is excluded if it matches any one entry."
                nullable: true
              inject:
                type: object
                properties:
                  tolerations:
                    type: array
                    items:
                      description: "Lets a pod onto nodes that have a matching taint."
                      type: object
                      properties:
                        key:
                          description: "The taint's key. Leave it out, with operator Exists, to tolerate every key."
                          type: string
                          nullable: true
                        operator:
                          description: "Equal (the default) compares the value; Exists takes any value."
                          type: string
                          enum:
                          - Equal
                          - Exists
                          - ""
                          nullable: true
                        value:
                          description: "The taint's value, for operator Equal."
                          type: string
                          nullable: true
                        effect:
                          description: "The taint's effect. Leave it out to tolerate every effect."
                          type: string
                          enum:
                          - NoSchedule
                          - PreferNoSchedule
                          - NoExecute
                          - ""
                          nullable: true
                        tolerationSeconds:
                          description: "How long the pod stays on a node after a NoExecute taint appears. Leave it out for no limit."
                          type: integer
                          format: int64
                          nullable: true
                      nullable: true
                      x-kubernetes-preserve-unknown-fields: true
                    description: "Appended, unless one of the pod's own already tolerates as much."
                    nullable: true
                  nodeSelector:
                    type: object
                    additionalProperties:
                      type: string
                      nullable: true
                    description: "Labels that the node must have."
                    nullable: true
                  affinity:
                    type: object
                    properties:
                      nodeAffinity:
                        type: object
                        properties:
                          requiredDuringSchedulingIgnoredDuringExecution:
                            type: object
                            properties:
                              nodeSelectorTerms:
                                type: array
                                items:
                                  description: "Requirements on a node, which must all hold."
                                  type: object
                                  properties:
                                    matchExpressions:
                                      description: "Requirements on the node's labels."
                                      type: array
                                      items:
                                        description: "A demand on one label."
                                        type: object
                                        properties:
                                          key:
                                            description: "The label's key."
                                            type: string
                                            nullable: true
                                          operator:
                                            description: "In, NotIn, Exists or DoesNotExist; for nodes also Gt or Lt."
                                            type: string
                                            enum:
                                            - In
                                            - NotIn
                                            - Exists
                                            - DoesNotExist
                                            - Gt
                                            - Lt
                                            - ""
                                            nullable: true
                                          values:
                                            description: "One or more for In and NotIn, none for Exists and DoesNotExist, one integer for Gt and Lt."
                                            type: array
                                            items:
                                              type: string
                                              nullable: true
                                            nullable: true
                                        nullable: true
                                        x-kubernetes-preserve-unknown-fields: true
                                      nullable: true
                                    matchFields:
                                      description: "Requirements on the node's name: key metadata.name, In or NotIn, one value."
                                      type: array
                                      items:
                                        description: "A demand on one label."
                                        type: object
                                        properties:
                                          key:
                                            description: "The label's key."
                                            type: string
                                            nullable: true
                                          operator:
                                            description: "In, NotIn, Exists or DoesNotExist; for nodes also Gt or Lt."
                                            type: string
                                            enum:
                                            - In
                                            - NotIn
                                            - Exists
                                            - DoesNotExist
                                            - Gt
                                            - Lt
                                            - ""
                                            nullable: true
                                          values:
                                            description: "One or more for In and NotIn, none for Exists and DoesNotExist, one integer for Gt and Lt."
                                            type: array
                                            items:
                                              type: string
                                              nullable: true
                                            nullable: true
                                        nullable: true
                                        x-kubernetes-preserve-unknown-fields: true
                                      nullable: true
                                  nullable: true
                                  x-kubernetes-preserve-unknown-fields: true
                                description: "Alternatives: a node must match at least one."
                                nullable: true
                            description: "The nodes that the pod may run on."
                            nullable: true
                            x-kubernetes-preserve-unknown-fields: true
                          preferredDuringSchedulingIgnoredDuringExecution:
                            type: array
                            items:
                              description: "Nodes that the scheduler favours."
                              type: object
                              properties:
                                weight:
                                  description: "How much it counts, from 1 to 100."
                                  type: integer
                                  format: int64
                                  default: 0
                                  nullable: true
                                preference:
                                  description: "The favoured nodes."
                                  type: object
                                  properties:
                                    matchExpressions:
                                      description: "Requirements on the node's labels."
                                      type: array
                                      items:
                                        description: "A demand on one label."
                                        type: object
                                        properties:
                                          key:
                                            description: "The label's key."
                                            type: string
                                            nullable: true
                                          operator:
                                            description: "In, NotIn, Exists or DoesNotExist; for nodes also Gt or Lt."
                                            type: string
                                            enum:
                                            - In
                                            - NotIn
                                            - Exists
                                            - DoesNotExist
                                            - Gt
                                            - Lt
                                            - ""
                                            nullable: true
                                          values:
                                            description: "One or more for In and NotIn, none for Exists and DoesNotExist, one integer for Gt and Lt."
                                            type: array
                                            items:
                                              type: string
                                              nullable: true
                                            nullable: true
                                        nullable: true
                                        x-kubernetes-preserve-unknown-fields: true
                                      nullable: true
                                    matchFields:
                                      description: "Requirements on the node's name: key metadata.name, In or NotIn, one value."
                                      type: array
                                      items:
                                        description: "A demand on one label."
                                        type: object
                                        properties:
                                          key:
                                            description: "The label's key."
                                            type: string
                                            nullable: true
                                          operator:
                                            description: "In, NotIn, Exists or DoesNotExist; for nodes also Gt or Lt."
                                            type: string
                                            enum:
                                            - In
                                            - NotIn
                                            - Exists
                                            - DoesNotExist
                                            - Gt
                                            - Lt
                                            - ""
                                            nullable: true
                                          values:
                                            description: "One or more for In and NotIn, none for Exists and DoesNotExist, one integer for Gt and Lt."
                                            type: array
                                            items:
                                              type: string
                                              nullable: true
                                            nullable: true
                                        nullable: true
                                        x-kubernetes-preserve-unknown-fields: true
                                      nullable: true
                                  nullable: true
                                  x-kubernetes-preserve-unknown-fields: true
                              nullable: true
                              x-kubernetes-preserve-unknown-fields: true
                            description: "The nodes that the scheduler tries first."
                            nullable: true
                        description: "Rules about nodes."
                        nullable: true
                        x-kubernetes-preserve-unknown-fields: true
                      podAffinity:
                        type: object
                        properties:
                          requiredDuringSchedulingIgnoredDuringExecution:
                            type: array
                            items:
                              description: "Some pods, and what counts as near them."
                              type: object
                              properties:
                                labelSelector:
                                  description: "The pods meant. A policy that leaves it out means the pod's siblings."
                                  type: object
                                  properties:
                                    matchLabels:
                                      description: "Labels that must be there, with exactly these values."
                                      type: object
                                      additionalProperties:
                                        type: string
                                        nullable: true
                                      nullable: true
                                    matchExpressions:
                                      description: "Requirements that must all hold."
                                      type: array
                                      items:
                                        description: "A demand on one label."
                                        type: object
                                        properties:
                                          key:
                                            description: "The label's key."
                                            type: string
                                            nullable: true
                                          operator:
                                            description: "In, NotIn, Exists or DoesNotExist; for nodes also Gt or Lt."
                                            type: string
                                            enum:
                                            - In
                                            - NotIn
                                            - Exists
                                            - DoesNotExist
                                            - Gt
                                            - Lt
                                            - ""
                                            nullable: true
                                          values:
                                            description: "One or more for In and NotIn, none for Exists and DoesNotExist, one integer for Gt and Lt."
                                            type: array
                                            items:
                                              type: string
                                              nullable: true
                                            nullable: true
                                        nullable: true
                                        x-kubernetes-preserve-unknown-fields: true
                                      nullable: true
                                  nullable: true
                                  x-kubernetes-preserve-unknown-fields: true
                                namespaces:
                                  description: "The namespaces of those pods. With no namespaceSelector either, the pod's own."
                                  type: array
                                  items:
                                    type: string
                                    nullable: true
                                  nullable: true
                                topologyKey:
                                  description: "The node label whose equal values count as near."
                                  type: string
                                  nullable: true
                                namespaceSelector:
                                  description: "More namespaces, by their labels."
                                  type: object
                                  properties:
                                    matchLabels:
                                      description: "Labels that must be there, with exactly these values."
                                      type: object
                                      additionalProperties:
                                        type: string
                                        nullable: true
                                      nullable: true
                                    matchExpressions:
                                      description: "Requirements that must all hold."
                                      type: array
                                      items:
                                        description: "A demand on one label."
                                        type: object
                                        properties:
                                          key:
                                            description: "The label's key."
                                            type: string
                                            nullable: true
                                          operator:
                                            description: "In, NotIn, Exists or DoesNotExist; for nodes also Gt or Lt."
                                            type: string
                                            enum:
                                            - In
                                            - NotIn
                                            - Exists
                                            - DoesNotExist
                                            - Gt
                                            - Lt
                                            - ""
                                            nullable: true
                                          values:
                                            description: "One or more for In and NotIn, none for Exists and DoesNotExist, one integer for Gt and Lt."
                                            type: array
                                            items:
                                              type: string
                                              nullable: true
                                            nullable: true
                                        nullable: true
                                        x-kubernetes-preserve-unknown-fields: true
                                      nullable: true
                                  nullable: true
                                  x-kubernetes-preserve-unknown-fields: true
                                matchLabelKeys:
                                  description: "Labels whose values those pods must share with this one."
                                  type: array
                                  items:
                                    type: string
                                    nullable: true
                                  nullable: true
                                mismatchLabelKeys:
                                  description: "Labels whose values those pods must not share with this one."
                                  type: array
                                  items:
                                    type: string
                                    nullable: true
                                  nullable: true
                              nullable: true
                              x-kubernetes-preserve-unknown-fields: true
                            description: "Terms that must all hold."
                            nullable: true
                          preferredDuringSchedulingIgnoredDuringExecution:
                            type: array
                            items:
                              description: "A pod affinity term that the scheduler tries to meet."
                              type: object
                              properties:
                                weight:
                                  description: "How much it counts, from 1 to 100."
                                  type: integer
                                  format: int64
                                  default: 0
                                  nullable: true
                                podAffinityTerm:
                                  description: "The term."
                                  type: object
                                  properties:
                                    labelSelector:
                                      description: "The pods meant. A policy that leaves it out means the pod's siblings."
                                      type: object
                                      properties:
                                        matchLabels:
                                          description: "Labels that must be there, with exactly these values."
                                          type: object
                                          additionalProperties:
                                            type: string
                                            nullable: true
                                          nullable: true
                                        matchExpressions:
                                          description: "Requirements that must all hold."
                                          type: array
                                          items:
                                            description: "A demand on one label."
                                            type: object
                                            properties:
                                              key:
                                                description: "The label's key."
                                                type: string
                                                nullable: true
                                              operator:
                                                description: "In, NotIn, Exists or DoesNotExist; for nodes also Gt or Lt."
                                                type: string
                                                enum:
                                                - In
                                                - NotIn
                                                - Exists
                                                - DoesNotExist
                                                - Gt
                                                - Lt
                                                - ""
                                                nullable: true
                                              values:
                                                description: "One or more for In and NotIn, none for Exists and DoesNotExist, one integer for Gt and Lt."
                                                type: array
                                                items:
                                                  type: string
                                                  nullable: true
                                                nullable: true
                                            nullable: true
                                            x-kubernetes-preserve-unknown-fields: true
                                          nullable: true
                                      nullable: true
                                      x-kubernetes-preserve-unknown-fields: true
                                    namespaces:
                                      description: "The namespaces of those pods. With no namespaceSelector either, the pod's own."
                                      type: array
                                      items:
                                        type: string
                                        nullable: true
                                      nullable: true
                                    topologyKey:
                                      description: "The node label whose equal values count as near."
                                      type: string
                                      nullable: true
                                    namespaceSelector:
                                      description: "More namespaces, by their labels."
                                      type: object
                                      properties:
                                        matchLabels:
                                          description: "Labels that must be there, with exactly these values."
                                          type: object
                                          additionalProperties:
                                            type: string
                                            nullable: true
                                          nullable: true
                                        matchExpressions:
                                          description: "Requirements that must all hold."
                                          type: array
                                          items:
                                            description: "A demand on one label."
                                            type: object
                                            properties:
                                              key:
                                                description: "The label's key."
                                                type: string
                                                nullable: true
                                              operator:
                                                description: "In, NotIn, Exists or DoesNotExist; for nodes also Gt or Lt."
                                                type: string
                                                enum:
                                                - In
                                                - NotIn
                                                - Exists
                                                - DoesNotExist
                                                - Gt
                                                - Lt
                                                - ""
                                                nullable: true
                                              values:
                                                description: "One or more for In and NotIn, none for Exists and DoesNotExist, one integer for Gt and Lt."
                                                type: array
                                                items:
                                                  type: string
                                                  nullable: true
                                                nullable: true
                                            nullable: true
                                            x-kubernetes-preserve-unknown-fields: true
                                          nullable: true
                                      nullable: true
                                      x-kubernetes-preserve-unknown-fields: true
                                    matchLabelKeys:
                                      description: "Labels whose values those pods must share with this one."
                                      type: array
                                      items:
                                        type: string
                                        nullable: true
                                      nullable: true
                                    mismatchLabelKeys:
                                      description: "Labels whose values those pods must not share with this one."
                                      type: array
                                      items:
                                        type: string
                                        nullable: true
                                      nullable: true
                                  nullable: true
                                  x-kubernetes-preserve-unknown-fields: true
                              nullable: true
                              x-kubernetes-preserve-unknown-fields: true
                            description: "Terms that the scheduler tries to meet."
                            nullable: true
                        description: "Pods to be near."
                        nullable: true
                        x-kubernetes-preserve-unknown-fields: true
                      podAntiAffinity:
                        type: object
                        properties:
                          requiredDuringSchedulingIgnoredDuringExecution:
                            type: array
                            items:
                              description: "Some pods, and what counts as near them."
                              type: object
                              properties:
                                labelSelector:
                                  description: "The pods meant. A policy that leaves it out means the pod's siblings."
                                  type: object
                                  properties:
                                    matchLabels:
                                      description: "Labels that must be there, with exactly these values."
                                      type: object
                                      additionalProperties:
                                        type: string
                                        nullable: true
                                      nullable: true
                                    matchExpressions:
                                      description: "Requirements that must all hold."
                                      type: array
                                      items:
                                        description: "A demand on one label."
                                        type: object
                                        properties:
                                          key:
                                            description: "The label's key."
                                            type: string
                                            nullable: true
                                          operator:
                                            description: "In, NotIn, Exists or DoesNotExist; for nodes also Gt or Lt."
                                            type: string
                                            enum:
                                            - In
                                            - NotIn
                                            - Exists
                                            - DoesNotExist
                                            - Gt
                                            - Lt
                                            - ""
                                            nullable: true
                                          values:
                                            description: "One or more for In and NotIn, none for Exists and DoesNotExist, one integer for Gt and Lt."
                                            type: array
                                            items:
                                              type: string
                                              nullable: true
                                            nullable: true
                                        nullable: true
                                        x-kubernetes-preserve-unknown-fields: true
                                      nullable: true
                                  nullable: true
                                  x-kubernetes-preserve-unknown-fields: true
                                namespaces:
                                  description: "The namespaces of those pods. With no namespaceSelector either, the pod's own."
                                  type: array
                                  items:
                                    type: string
                                    nullable: true
                                  nullable: true
                                topologyKey:
                                  description: "The node label whose equal values count as near."
                                  type: string
                                  nullable: true
                                namespaceSelector:
                                  description: "More namespaces, by their labels."
                                  type: object
                                  properties:
                                    matchLabels:
                                      description: "Labels that must be there, with exactly these values."
                                      type: object
                                      additionalProperties:
                                        type: string
                                        nullable: true
                                      nullable: true
                                    matchExpressions:
                                      description: "Requirements that must all hold."
                                      type: array
                                      items:
                                        description: "A demand on one label."
                                        type: object
                                        properties:
                                          key:
                                            description: "The label's key."
                                            type: string
                                            nullable: true
                                          operator:
                                            description: "In, NotIn, Exists or DoesNotExist; for nodes also Gt or Lt."
                                            type: string
                                            enum:
                                            - In
                                            - NotIn
                                            - Exists
                                            - DoesNotExist
                                            - Gt
                                            - Lt
                                            - ""
                                            nullable: true
                                          values:
                                            description: "One or more for In and NotIn, none for Exists and DoesNotExist, one integer for Gt and Lt."
                                            type: array
                                            items:
                                              type: string
                                              nullable: true
                                            nullable: true
                                        nullable: true
                                        x-kubernetes-preserve-unknown-fields: true
                                      nullable: true
                                  nullable: true
                                  x-kubernetes-preserve-unknown-fields: true
                                matchLabelKeys:
                                  description: "Labels whose values those pods must share with this one."
                                  type: array
                                  items:
                                    type: string
                                    nullable: true
                                  nullable: true
                                mismatchLabelKeys:
                                  description: "Labels whose values those pods must not share with this one."
                                  type: array
                                  items:
                                    type: string
                                    nullable: true
                                  nullable: true
                              nullable: true
                              x-kubernetes-preserve-unknown-fields: true
                            description: "Terms that must all hold."
                            nullable: true
                          preferredDuringSchedulingIgnoredDuringExecution:
                            type: array
                            items:
                              description: "A pod affinity term that the scheduler tries to meet."
                              type: object
                              properties:
                                weight:
                                  description: "How much it counts, from 1 to 100."
                                  type: integer
                                  format: int64
                                  default: 0
                                  nullable: true
                                podAffinityTerm:
                                  description: "The term."
                                  type: object
                                  properties:
                                    labelSelector:
                                      description: "The pods meant. A policy that leaves it out means the pod's siblings."
                                      type: object
                                      properties:
                                        matchLabels:
                                          description: "Labels that must be there, with exactly these values."
                                          type: object
                                          additionalProperties:
                                            type: string
                                            nullable: true
                                          nullable: true
                                        matchExpressions:
                                          description: "Requirements that must all hold."
                                          type: array
                                          items:
                                            description: "A demand on one label."
                                            type: object
                                            properties:
                                              key:
                                                description: "The label's key."
                                                type: string
                                                nullable: true
                                              operator:
                                                description: "In, NotIn, Exists or DoesNotExist; for nodes also Gt or Lt."
                                                type: string
                                                enum:
                                                - In
                                                - NotIn
                                                - Exists
                                                - DoesNotExist
                                                - Gt
                                                - Lt
                                                - ""
                                                nullable: true
                                              values:
                                                description: "One or more for In and NotIn, none for Exists and DoesNotExist, one integer for Gt and Lt."
                                                type: array
                                                items:
                                                  type: string
                                                  nullable: true
                                                nullable: true
                                            nullable: true
                                            x-kubernetes-preserve-unknown-fields: true
                                          nullable: true
                                      nullable: true
                                      x-kubernetes-preserve-unknown-fields: true
                                    namespaces:
                                      description: "The namespaces of those pods. With no namespaceSelector either, the pod's own."
                                      type: array
                                      items:
                                        type: string
                                        nullable: true
                                      nullable: true
                                    topologyKey:
                                      description: "The node label whose equal values count as near."
                                      type: string
                                      nullable: true
                                    namespaceSelector:
                                      description: "More namespaces, by their labels."
                                      type: object
                                      properties:
                                        matchLabels:
                                          description: "Labels that must be there, with exactly these values."
                                          type: object
                                          additionalProperties:
                                            type: string
                                            nullable: true
                                          nullable: true
                                        matchExpressions:
                                          description: "Requirements that must all hold."
                                          type: array
                                          items:
                                            description: "A demand on one label."
                                            type: object
                                            properties:
                                              key:
                                                description: "The label's key."
                                                type: string
                                                nullable: true
                                              operator:
                                                description: "In, NotIn, Exists or DoesNotExist; for nodes also Gt or Lt."
                                                type: string
                                                enum:
                                                - In
                                                - NotIn
                                                - Exists
                                                - DoesNotExist
                                                - Gt
                                                - Lt
                                                - ""
                                                nullable: true
                                              values:
                                                description: "One or more for In and NotIn, none for Exists and DoesNotExist, one integer for Gt and Lt."
                                                type: array
                                                items:
                                                  type: string
                                                  nullable: true
                                                nullable: true
                                            nullable: true
                                            x-kubernetes-preserve-unknown-fields: true
                                          nullable: true
                                      nullable: true
                                      x-kubernetes-preserve-unknown-fields: true
                                    matchLabelKeys:
                                      description: "Labels whose values those pods must share with this one."
                                      type: array
                                      items:
                                        type: string
                                        nullable: true
                                      nullable: true
                                    mismatchLabelKeys:
                                      description: "Labels whose values those pods must not share with this one."
                                      type: array
                                      items:
                                        type: string
                                        nullable: true
                                      nullable: true
                                  nullable: true
                                  x-kubernetes-preserve-unknown-fields: true
                              nullable: true
                              x-kubernetes-preserve-unknown-fields: true
                            description: "Terms that the scheduler tries to meet."
                            nullable: true
                        description: "Pods to stay away from."
                        nullable: true
                        x-kubernetes-preserve-unknown-fields: true
                    description: "Node affinity, pod affinity and pod anti-affinity, merged with the pod's own."
                    nullable: true
                    x-kubernetes-preserve-unknown-fields: true
                  topologySpreadConstraints:
                    type: array
                    items:
                      description: "Spreads pods evenly over the values of a node label."
                      type: object
                      properties:
                        maxSkew:
                          description: "The most by which two domains' pod counts may differ."
                          type: integer
                          format: int64
                          default: 0
                          nullable: true
                        topologyKey:
                          description: "The node label whose values are the domains."
                          type: string
                          nullable: true
                        whenUnsatisfiable:
                          description: "DoNotSchedule or ScheduleAnyway."
                          type: string
                          enum:
                          - DoNotSchedule
                          - ScheduleAnyway
                          - ""
                          nullable: true
                        labelSelector:
                          description: "The pods counted. A policy that leaves it out means the pod's siblings."
                          type: object
                          properties:
                            matchLabels:
                              description: "Labels that must be there, with exactly these values."
                              type: object
                              additionalProperties:
                                type: string
                                nullable: true
                              nullable: true
                            matchExpressions:
                              description: "Requirements that must all hold."
                              type: array
                              items:
                                description: "A demand on one label."
                                type: object
                                properties:
                                  key:
                                    description: "The label's key."
                                    type: string
                                    nullable: true
                                  operator:
                                    description: "In, NotIn, Exists or DoesNotExist; for nodes also Gt or Lt."
                                    type: string
                                    enum:
                                    - In
                                    - NotIn
                                    - Exists
                                    - DoesNotExist
                                    - Gt
                                    - Lt
                                    - ""
                                    nullable: true
                                  values:
                                    description: "One or more for In and NotIn, none for Exists and DoesNotExist, one integer for Gt and Lt."
                                    type: array
                                    items:
                                      type: string
                                      nullable: true
                                    nullable: true
                                nullable: true
                                x-kubernetes-preserve-unknown-fields: true
                              nullable: true
                          nullable: true
                          x-kubernetes-preserve-unknown-fields: true
                        minDomains:
                          description: "With fewer domains than this, the emptiest counts as holding no pods. Needs DoNotSchedule."
                          type: integer
                          format: int64
                          nullable: true
                        nodeAffinityPolicy:
                          description: "Honor (the default) counts only nodes that meet the pod's selector and node affinity."
                          type: string
                          enum:
                          - Honor
                          - Ignore
                          - ""
                          nullable: true
                        nodeTaintsPolicy:
                          description: "Honor counts only nodes whose taints the pod tolerates. The default is Ignore."
                          type: string
                          enum:
                          - Honor
                          - Ignore
                          - ""
                          nullable: true
                        matchLabelKeys:
                          description: "Labels whose values the counted pods must share with this one."
                          type: array
                          items:
                            type: string
                            nullable: true
                          nullable: true
                      nullable: true
                      x-kubernetes-preserve-unknown-fields: true
                    description: "Each is added unless the pod already spreads over that topology key."
                    nullable: true
                  schedulerName:
                    type: string
                    description: "Replaces the default scheduler, and no other."
                    nullable: true
                  labels:
                    type: object
                    additionalProperties:
                      type: string
                      nullable: true
                    description: "Labels, each added if the pod lacks its key. A DaemonSet's pods get them, but not its template."
                    nullable: true
                  annotations:
                    type: object
                    additionalProperties:
                      type: string
                      nullable: true
                    description: "Annotations, each added if the pod lacks its key. A DaemonSet's pods get them, but not its template."
                    nullable: true
                  priorityClassName:
                    type: string
                    description: "Set if the pod names no PriorityClass. If it names another, onConflict decides."
                    nullable: true
                  runtimeClassName:
                    type: string
                    description: "Set if the pod names no RuntimeClass. If it names another, onConflict decides."
                    nullable: true
                description: "What to add to each pod, written as in a pod. Class names, and the values of labels, annotations, tolerations, nodeSelector and node affinity may use $(namespace.name), $(namespace.labels.KEY) and $(namespace.annotations.KEY), which are replaced by the name, a label or an annotation of the pod's namespace."
                nullable: true
                x-kubernetes-preserve-unknown-fields: true
              onConflict:
                type: string
                enum:
                - Deny
                - Skip
                description: "What happens when no node could satisfy both the pod's own requirements and the policy's. Deny refuses the pod. Skip admits the pod without applying the policy. Override removes the pod's requirements on the node labels that the policy uses, and then applies the policy. A pod that names another class than the policy does is a conflict too."
                default: Deny
                nullable: true
              priority:
                type: integer
                format: int32
                description: "When two policies conflict, the one with the higher priority wins. A ClusterUsherPolicy always wins over an UsherPolicy, whatever their priorities."
                minimum: -2147483648
                maximum: 2147483647
                default: 0
                nullable: true
              mode:
                type: string
                enum:
                - Enforce
                - Warn
                - Audit
                description: "Enforce changes pods, and refuses them where it must. Audit changes and refuses nothing, and only records what the policy would have done. Warn is like Audit, but also sends a warning to the client that creates the pod."
                default: Enforce
                nullable: true
            description: "Which pods the policy applies to, and what it adds to them."
            nullable: true
            x-kubernetes-preserve-unknown-fields: true
          status:
            description: "Whether usher accepted the policy, and what it applies to. usher writes this field."
            type: object
            properties:
              conditions:
                description: "The first two conditions are Accepted and Active. NodesMarked follows them while a reserved node lacks its label or its taint, and ClassesExist while the policy injects a class that does not exist."
                type: array
                items:
                  type: object
                  properties:
                    type:
                      type: string
                      description: "Accepted, Active, NodesMarked or ClassesExist."
                    status:
                      type: string
                      description: "Accepted is True when the spec is valid. Active is True once the API server has been told to send usher the policy's pods."
                    reason:
                      type: string
                      description: "For Accepted, Valid means that usher uses the spec. Invalid means that the policy is not applied. InvalidEdit means that the spec is invalid, and acceptedSpec stays in force. QuotaExceeded means that the namespace has no room for the policy."
                    message:
                      type: string
                      description: "What is wrong, if anything is."
                    observedGeneration:
                      type: integer
                      description: "The metadata.generation of the spec that usher checked."
                    lastTransitionTime:
                      type: string
                      description: "When the condition's status last changed."
              namespaces:
                type: integer
                description: "How many namespaces the policy could match pods in."
              nodes:
                type: integer
                description: "How many nodes meet the node selector and the required node affinity that the policy injects."
              lastMatchTime:
                type: string
                description: "When the policy last had a say in a new pod or a DaemonSet. Dry runs do not count, and it may lag by some minutes."
              acceptedSpec:
                description: "The last valid spec. It stays in force if an invalid edit is stored."
                type: object
                x-kubernetes-map-type: atomic
                x-kubernetes-preserve-unknown-fields: true
---
apiVersion: v1
kind: Namespace
metadata:
  name: usher-system
  labels:
    pod-security.kubernetes.io/enforce: restricted
---
apiVersion: v1
kind: ResourceQuota
metadata:
  name: usher
  namespace: "usher-system"
  labels:
    app.kubernetes.io/name: usher
    app.kubernetes.io/version: "0.1.0"
spec:
  hard:
    pods: 1G
  scopeSelector:
    matchExpressions:
      - scopeName: PriorityClass
        operator: In
        values: [system-cluster-critical]
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: usher
  namespace: "usher-system"
  labels:
    app.kubernetes.io/name: usher
    app.kubernetes.io/version: "0.1.0"
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: usher
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: usher
  namespace: "usher-system"
  labels:
    app.kubernetes.io/name: usher
    app.kubernetes.io/version: "0.1.0"
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: usher
  labels:
    app.kubernetes.io/name: usher
    app.kubernetes.io/version: "0.1.0"
rules:
  - apiGroups: [""]
    resources: [namespaces, nodes]
    verbs: [get, list, watch]
  - apiGroups: [node.k8s.io]
    resources: [runtimeclasses]
    verbs: [get, list, watch]
  - apiGroups: [scheduling.k8s.io]
    resources: [priorityclasses]
    verbs: [list, watch]
  # To warn of a policy that would make Karpenter label nodes at random.
  - apiGroups: [karpenter.sh]
    resources: [nodepools]
    verbs: [list]
  - apiGroups: [placement.usher]
    resources: [clusterusherpolicies, usherpolicies]
    verbs: [list, watch]
  - apiGroups: [placement.usher]
    resources: [clusterusherpolicies/status, usherpolicies/status]
    verbs: [get, patch]
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
    resourceNames: [usher, zzzz-usher]
    verbs: [get, list, watch, patch]
  # Where OwnerReferencesPermissionEnforcement is on, as in OpenShift, setting an owner needs this right.
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations]
    resourceNames: [zzzz-usher]
    verbs: [delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: usher-edit
  labels:
    app.kubernetes.io/name: usher
    app.kubernetes.io/version: "0.1.0"
    rbac.authorization.k8s.io/aggregate-to-admin: "true"
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
rules:
  - apiGroups: [placement.usher]
    resources: [usherpolicies]
    verbs: [get, list, watch, create, update, patch, delete, deletecollection]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: usher-view
  labels:
    app.kubernetes.io/name: usher
    app.kubernetes.io/version: "0.1.0"
    rbac.authorization.k8s.io/aggregate-to-view: "true"
rules:
  - apiGroups: [placement.usher]
    resources: [usherpolicies]
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: usher
  labels:
    app.kubernetes.io/name: usher
    app.kubernetes.io/version: "0.1.0"
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: usher
subjects:
  - kind: ServiceAccount
    name: usher
    namespace: "usher-system"
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: usher
  namespace: "usher-system"
  labels:
    app.kubernetes.io/name: usher
    app.kubernetes.io/version: "0.1.0"
rules:
  # usher creates its Secret by server-side apply, where resourceNames limits `create` too.
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [usher-tls]
    verbs: [get, list, watch, create, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: usher
  namespace: "usher-system"
  labels:
    app.kubernetes.io/name: usher
    app.kubernetes.io/version: "0.1.0"
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: usher
subjects:
  - kind: ServiceAccount
    name: usher
    namespace: "usher-system"
---
apiVersion: v1
kind: Service
metadata:
  name: usher
  namespace: "usher-system"
  labels:
    app.kubernetes.io/name: usher
    app.kubernetes.io/version: "0.1.0"
spec:
  selector:
    app.kubernetes.io/name: usher
  ports:
    - name: https
      port: 443
      targetPort: https
    - name: metrics
      port: 8080
      targetPort: metrics
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: usher
  namespace: "usher-system"
  labels:
    app.kubernetes.io/name: usher
    app.kubernetes.io/version: "0.1.0"
  annotations:
    # A copy for the commands, where they may not read the webhook configuration.
    placement.usher/settings: "{\"builtin\":true,\"extraSystemNamespaces\":[],\"failurePolicy\":\"Fail\",\"namespace\":\"usher-system\",\"namespaceSelector\":{},\"registration\":\"derived\",\"systemNamespaces\":[\"kube-system\",\"usher-system\",\"calico-apiserver\",\"calico-system\",\"cilium\",\"kube-flannel\",\"metallb-system\",\"tigera-operator\",\"aks-istio-system\",\"istio-cni\",\"istio-system\",\"kmesh-system\",\"kuma-system\",\"linkerd-cni\",\"local-path-storage\",\"longhorn-system\",\"mount-s3\",\"openebs\",\"piraeus-datastore\",\"portworx\",\"rook-ceph\",\"topolvm-system\",\"trident\",\"vmware-system-csi\",\"gpu-operator\",\"kube-amd-gpu\",\"node-feature-discovery\",\"nvidia-device-plugin\",\"nvidia-gpu-operator\",\"nvidia-network-operator\",\"cluster-autoscaler\",\"karpenter\",\"gke-managed-*\",\"openshift-*\"],\"timeoutSeconds\":5}"
spec:
  replicas: 2
  strategy:
    rollingUpdate:
      maxSurge: 1
      maxUnavailable: 0
  selector:
    matchLabels:
      app.kubernetes.io/name: usher
  template:
    metadata:
      labels:
        app.kubernetes.io/name: usher
        app.kubernetes.io/version: 0.1.0
    spec:
      serviceAccountName: usher
      priorityClassName: "system-cluster-critical"
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: usher
          image: "usher:0.1.0"
          imagePullPolicy: IfNotPresent
          args:
            - serve
            - --cluster
            - --register
            - --namespace=usher-system
            - --listen=[::]:10250
            - --admin-listen=[::]:8080
          ports:
            - name: https
              containerPort: 10250
            - name: metrics
              containerPort: 8080
          readinessProbe:
            httpGet:
              path: /readyz
              port: metrics
            periodSeconds: 2
            timeoutSeconds: 2
          livenessProbe:
            httpGet:
              path: /healthz
              port: metrics
            periodSeconds: 10
            timeoutSeconds: 5
          resources:
            limits:
              memory: 256Mi
            requests:
              cpu: 100m
              memory: 128Mi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          matchLabelKeys: [pod-template-hash]
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: usher
        - topologyKey: topology.kubernetes.io/zone
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          matchLabelKeys: [pod-template-hash]
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: usher
      nodeSelector:
        kubernetes.io/os: linux
      tolerations:
        - key: CriticalAddonsOnly
          operator: Exists
        - effect: NoSchedule
          key: kubernetes.io/arch
          value: arm64
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: usher
  labels:
    app.kubernetes.io/name: usher
    app.kubernetes.io/version: "0.1.0"
  annotations:
    # Without this, AKS exempts every namespace that carries the label control-plane.
    admissions.enforcer/disabled: "true"
    placement.usher/settings: "{\"builtin\":true,\"extraSystemNamespaces\":[],\"failurePolicy\":\"Fail\",\"namespace\":\"usher-system\",\"namespaceSelector\":{},\"registration\":\"derived\",\"systemNamespaces\":[\"kube-system\",\"usher-system\",\"calico-apiserver\",\"calico-system\",\"cilium\",\"kube-flannel\",\"metallb-system\",\"tigera-operator\",\"aks-istio-system\",\"istio-cni\",\"istio-system\",\"kmesh-system\",\"kuma-system\",\"linkerd-cni\",\"local-path-storage\",\"longhorn-system\",\"mount-s3\",\"openebs\",\"piraeus-datastore\",\"portworx\",\"rook-ceph\",\"topolvm-system\",\"trident\",\"vmware-system-csi\",\"gpu-operator\",\"kube-amd-gpu\",\"node-feature-discovery\",\"nvidia-device-plugin\",\"nvidia-gpu-operator\",\"nvidia-network-operator\",\"cluster-autoscaler\",\"karpenter\",\"gke-managed-*\",\"openshift-*\"],\"timeoutSeconds\":5}"
webhooks:
  - name: pods.placement.usher
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Ignore
    timeoutSeconds: 5
    reinvocationPolicy: IfNeeded
    clientConfig:
      service:
        name: usher
        namespace: "usher-system"
        path: /mutate
        port: 443
    rules:
      - apiGroups: [""]
        apiVersions: [v1]
        resources: [pods]
        operations: [CREATE, UPDATE]
        scope: Namespaced
    matchConditions:
      - name: not-a-system-namespace
        expression: >-
          !request.namespace.matches('^(kube-system|usher-system|calico-apiserver|calico-system|cilium|kube-flannel|metallb-system|tigera-operator|aks-istio-system|istio-cni|istio-system|kmesh-system|kuma-system|linkerd-cni|local-path-storage|longhorn-system|mount-s3|openebs|piraeus-datastore|portworx|rook-ceph|topolvm-system|trident|vmware-system-csi|gpu-operator|kube-amd-gpu|node-feature-discovery|nvidia-device-plugin|nvidia-gpu-operator|nvidia-network-operator|cluster-autoscaler|karpenter|gke-managed-.*|openshift-.*)$')
      - name: placement-changes
        expression: >-
          request.operation != 'UPDATE'
          || object.spec.?tolerations != oldObject.spec.?tolerations
          || object.spec.?nodeSelector != oldObject.spec.?nodeSelector
          || object.spec.?affinity != oldObject.spec.?affinity
          || object.spec.?topologySpreadConstraints != oldObject.spec.?topologySpreadConstraints
          || object.spec.?schedulerName != oldObject.spec.?schedulerName
          || object.spec.?priorityClassName != oldObject.spec.?priorityClassName
          || object.spec.?runtimeClassName != oldObject.spec.?runtimeClassName
          || (has(oldObject.spec.schedulingGates) && !has(object.spec.schedulingGates))
  - name: system-pods.placement.usher
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Ignore
    timeoutSeconds: 2
    reinvocationPolicy: IfNeeded
    clientConfig:
      service:
        name: usher
        namespace: "usher-system"
        path: /mutate
        port: 443
    rules:
      - apiGroups: [""]
        apiVersions: [v1]
        resources: [pods]
        operations: [CREATE, UPDATE]
        scope: Namespaced
    matchConditions:
      - name: a-system-namespace
        expression: >-
          request.namespace.matches('^(kube-system|usher-system|calico-apiserver|calico-system|cilium|kube-flannel|metallb-system|tigera-operator|aks-istio-system|istio-cni|istio-system|kmesh-system|kuma-system|linkerd-cni|local-path-storage|longhorn-system|mount-s3|openebs|piraeus-datastore|portworx|rook-ceph|topolvm-system|trident|vmware-system-csi|gpu-operator|kube-amd-gpu|node-feature-discovery|nvidia-device-plugin|nvidia-gpu-operator|nvidia-network-operator|cluster-autoscaler|karpenter|gke-managed-.*|openshift-.*)$') && request.namespace != 'usher-system'
      - name: placement-changes
        expression: >-
          request.operation != 'UPDATE'
          || object.spec.?tolerations != oldObject.spec.?tolerations
          || object.spec.?nodeSelector != oldObject.spec.?nodeSelector
          || object.spec.?affinity != oldObject.spec.?affinity
          || object.spec.?topologySpreadConstraints != oldObject.spec.?topologySpreadConstraints
          || object.spec.?schedulerName != oldObject.spec.?schedulerName
          || object.spec.?priorityClassName != oldObject.spec.?priorityClassName
          || object.spec.?runtimeClassName != oldObject.spec.?runtimeClassName
          || (has(oldObject.spec.schedulingGates) && !has(object.spec.schedulingGates))
  - name: daemonsets.placement.usher
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Ignore
    timeoutSeconds: 5
    reinvocationPolicy: IfNeeded
    clientConfig:
      service:
        name: usher
        namespace: "usher-system"
        path: /mutate
        port: 443
    rules:
      - apiGroups: ["apps"]
        apiVersions: [v1]
        resources: [daemonsets]
        operations: [CREATE, UPDATE]
        scope: Namespaced
    matchConditions:
      - name: not-a-system-namespace
        expression: >-
          !request.namespace.matches('^(kube-system|usher-system|calico-apiserver|calico-system|cilium|kube-flannel|metallb-system|tigera-operator|aks-istio-system|istio-cni|istio-system|kmesh-system|kuma-system|linkerd-cni|local-path-storage|longhorn-system|mount-s3|openebs|piraeus-datastore|portworx|rook-ceph|topolvm-system|trident|vmware-system-csi|gpu-operator|kube-amd-gpu|node-feature-discovery|nvidia-device-plugin|nvidia-gpu-operator|nvidia-network-operator|cluster-autoscaler|karpenter|gke-managed-.*|openshift-.*)$')
      - name: template-changes-or-is-applied
        expression: >-
          request.operation != 'UPDATE'
          || object.spec.template != oldObject.spec.template
          || (
            (oldObject.spec.template.metadata.?annotations[?'placement.usher/changes'].hasValue()
              || oldObject.metadata.?annotations[?'placement.usher/remaining-changes'].hasValue())
            && (object.metadata.?annotations[?'kubectl.kubernetes.io/last-applied-configuration']
                != oldObject.metadata.?annotations[?'kubectl.kubernetes.io/last-applied-configuration']
              || (has(request.options) && has(request.options.fieldManager) && has(object.metadata.managedFields)
                && object.metadata.managedFields.exists(entry, entry.operation == 'Apply'
                  && entry.manager == request.options.fieldManager && 'f:spec' in entry.fieldsV1))))
  - name: system-daemonsets.placement.usher
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Ignore
    timeoutSeconds: 2
    reinvocationPolicy: IfNeeded
    clientConfig:
      service:
        name: usher
        namespace: "usher-system"
        path: /mutate
        port: 443
    rules:
      - apiGroups: ["apps"]
        apiVersions: [v1]
        resources: [daemonsets]
        operations: [CREATE, UPDATE]
        scope: Namespaced
    matchConditions:
      - name: a-system-namespace
        expression: >-
          request.namespace.matches('^(kube-system|usher-system|calico-apiserver|calico-system|cilium|kube-flannel|metallb-system|tigera-operator|aks-istio-system|istio-cni|istio-system|kmesh-system|kuma-system|linkerd-cni|local-path-storage|longhorn-system|mount-s3|openebs|piraeus-datastore|portworx|rook-ceph|topolvm-system|trident|vmware-system-csi|gpu-operator|kube-amd-gpu|node-feature-discovery|nvidia-device-plugin|nvidia-gpu-operator|nvidia-network-operator|cluster-autoscaler|karpenter|gke-managed-.*|openshift-.*)$') && request.namespace != 'usher-system'
      - name: template-changes-or-is-applied
        expression: >-
          request.operation != 'UPDATE'
          || object.spec.template != oldObject.spec.template
          || (
            (oldObject.spec.template.metadata.?annotations[?'placement.usher/changes'].hasValue()
              || oldObject.metadata.?annotations[?'placement.usher/remaining-changes'].hasValue())
            && (object.metadata.?annotations[?'kubectl.kubernetes.io/last-applied-configuration']
                != oldObject.metadata.?annotations[?'kubectl.kubernetes.io/last-applied-configuration']
              || (has(request.options) && has(request.options.fieldManager) && has(object.metadata.managedFields)
                && object.metadata.managedFields.exists(entry, entry.operation == 'Apply'
                  && entry.manager == request.options.fieldManager && 'f:spec' in entry.fieldsV1))))
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: zzzz-usher
  labels:
    app.kubernetes.io/name: usher
    app.kubernetes.io/version: "0.1.0"
  annotations:
    # Without this, AKS exempts every namespace that carries the label control-plane.
    admissions.enforcer/disabled: "true"
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: usher
  labels:
    app.kubernetes.io/name: usher
    app.kubernetes.io/version: "0.1.0"
  annotations:
    # Without this, AKS exempts every namespace that carries the label control-plane.
    admissions.enforcer/disabled: "true"
webhooks:
  - name: check-pods.placement.usher
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Ignore
    timeoutSeconds: 5
    clientConfig:
      service:
        name: usher
        namespace: "usher-system"
        path: /validate
        port: 443
    rules:
      - apiGroups: [""]
        apiVersions: [v1]
        resources: [pods]
        operations: [CREATE, UPDATE]
        scope: Namespaced
    matchConditions:
      - name: not-a-system-namespace
        expression: >-
          !request.namespace.matches('^(kube-system|usher-system|calico-apiserver|calico-system|cilium|kube-flannel|metallb-system|tigera-operator|aks-istio-system|istio-cni|istio-system|kmesh-system|kuma-system|linkerd-cni|local-path-storage|longhorn-system|mount-s3|openebs|piraeus-datastore|portworx|rook-ceph|topolvm-system|trident|vmware-system-csi|gpu-operator|kube-amd-gpu|node-feature-discovery|nvidia-device-plugin|nvidia-gpu-operator|nvidia-network-operator|cluster-autoscaler|karpenter|gke-managed-.*|openshift-.*)$')
      - name: placement-changes
        expression: >-
          request.operation != 'UPDATE'
          || object.spec.?tolerations != oldObject.spec.?tolerations
          || object.spec.?nodeSelector != oldObject.spec.?nodeSelector
          || object.spec.?affinity != oldObject.spec.?affinity
          || object.spec.?topologySpreadConstraints != oldObject.spec.?topologySpreadConstraints
          || object.spec.?schedulerName != oldObject.spec.?schedulerName
          || object.spec.?priorityClassName != oldObject.spec.?priorityClassName
          || object.spec.?runtimeClassName != oldObject.spec.?runtimeClassName
          || (has(oldObject.spec.schedulingGates) && !has(object.spec.schedulingGates))
  - name: check-system-pods.placement.usher
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Ignore
    timeoutSeconds: 2
    clientConfig:
      service:
        name: usher
        namespace: "usher-system"
        path: /validate
        port: 443
    rules:
      - apiGroups: [""]
        apiVersions: [v1]
        resources: [pods]
        operations: [CREATE, UPDATE]
        scope: Namespaced
    matchConditions:
      - name: a-system-namespace
        expression: >-
          request.namespace.matches('^(kube-system|usher-system|calico-apiserver|calico-system|cilium|kube-flannel|metallb-system|tigera-operator|aks-istio-system|istio-cni|istio-system|kmesh-system|kuma-system|linkerd-cni|local-path-storage|longhorn-system|mount-s3|openebs|piraeus-datastore|portworx|rook-ceph|topolvm-system|trident|vmware-system-csi|gpu-operator|kube-amd-gpu|node-feature-discovery|nvidia-device-plugin|nvidia-gpu-operator|nvidia-network-operator|cluster-autoscaler|karpenter|gke-managed-.*|openshift-.*)$') && request.namespace != 'usher-system'
      - name: placement-changes
        expression: >-
          request.operation != 'UPDATE'
          || object.spec.?tolerations != oldObject.spec.?tolerations
          || object.spec.?nodeSelector != oldObject.spec.?nodeSelector
          || object.spec.?affinity != oldObject.spec.?affinity
          || object.spec.?topologySpreadConstraints != oldObject.spec.?topologySpreadConstraints
          || object.spec.?schedulerName != oldObject.spec.?schedulerName
          || object.spec.?priorityClassName != oldObject.spec.?priorityClassName
          || object.spec.?runtimeClassName != oldObject.spec.?runtimeClassName
          || (has(oldObject.spec.schedulingGates) && !has(object.spec.schedulingGates))
  - name: workloads.placement.usher
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Ignore
    timeoutSeconds: 2
    clientConfig:
      service:
        name: usher
        namespace: "usher-system"
        path: /validate
        port: 443
    rules:
      - apiGroups: [""]
        apiVersions: [v1]
        resources: [podtemplates, replicationcontrollers]
        operations: [CREATE, UPDATE]
        scope: Namespaced
      - apiGroups: ["apps"]
        apiVersions: [v1]
        resources: [deployments, replicasets, statefulsets]
        operations: [CREATE, UPDATE]
        scope: Namespaced
      - apiGroups: ["batch"]
        apiVersions: [v1]
        resources: [cronjobs, jobs]
        operations: [CREATE, UPDATE]
        scope: Namespaced
    matchConditions:
      - name: not-ushers-namespace
        expression: request.namespace != 'usher-system'
      # Nobody reads the warnings of a Deployment's ReplicaSets or a CronJob's Jobs.
      - name: not-from-a-built-in-controller
        expression: >-
          request.userInfo.username != 'system:kube-controller-manager'
          && !request.userInfo.username.matches('^system:serviceaccount:kube-system:(deployment|cronjob)-controller$')
      - name: template-changes
        expression: >-
          request.operation != 'UPDATE'
          || object.?template != oldObject.?template
          || object.?spec.?template != oldObject.?spec.?template
          || object.?spec.?jobTemplate != oldObject.?spec.?jobTemplate
  # Open, so that a network plugin's namespace can be made while usher is down.
  - name: namespaces.placement.usher
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Ignore
    timeoutSeconds: 2
    clientConfig:
      service:
        name: usher
        namespace: "usher-system"
        path: /validate
        port: 443
    rules:
      - apiGroups: [""]
        apiVersions: [v1]
        resources: [namespaces]
        operations: [CREATE, UPDATE]
        scope: Cluster
    matchConditions:
      - name: a-system-namespace
        expression: >-
          object.metadata.?name.orValue('').matches('^(kube-system|usher-system|calico-apiserver|calico-system|cilium|kube-flannel|metallb-system|tigera-operator|aks-istio-system|istio-cni|istio-system|kmesh-system|kuma-system|linkerd-cni|local-path-storage|longhorn-system|mount-s3|openebs|piraeus-datastore|portworx|rook-ceph|topolvm-system|trident|vmware-system-csi|gpu-operator|kube-amd-gpu|node-feature-discovery|nvidia-device-plugin|nvidia-gpu-operator|nvidia-network-operator|cluster-autoscaler|karpenter|gke-managed-.*|openshift-.*)$')
          && object.metadata.name != 'usher-system'
  # Open, so that policies can be installed with usher, before it runs.
  - name: new-policies.placement.usher
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Ignore
    timeoutSeconds: 2
    clientConfig:
      service:
        name: usher
        namespace: "usher-system"
        path: /validate
        port: 443
    rules:
      - apiGroups: [placement.usher]
        apiVersions: [v1alpha1]
        resources: [clusterusherpolicies, usherpolicies]
        operations: [CREATE]
        scope: "*"
  - name: changed-policies.placement.usher
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Ignore
    timeoutSeconds: 5
    clientConfig:
      service:
        name: usher
        namespace: "usher-system"
        path: /validate
        port: 443
    rules:
      - apiGroups: [placement.usher]
        apiVersions: [v1alpha1]
        resources: [clusterusherpolicies, usherpolicies]
        operations: [UPDATE]
        scope: "*"
    matchConditions:
      - name: more-than-metadata-changes
        expression: object.metadata.generation != oldObject.metadata.generation
  # Deleting a CRD deletes every policy with it, so usher refuses that while there are any.
  # While usher is down, the entry's name is all that kubectl shows.
  - name: deleting-this-deletes-every-policy.placement.usher
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Fail
    timeoutSeconds: 5
    clientConfig:
      service:
        name: usher
        namespace: "usher-system"
        path: /validate
        port: 443
    rules:
      - apiGroups: [apiextensions.k8s.io]
        apiVersions: [v1]
        resources: [customresourcedefinitions]
        operations: [DELETE]
        scope: Cluster
    matchConditions:
      - name: one-of-ushers
        expression: oldObject.spec.group == 'placement.usher'
