# Copy this folder, and put in your own registry and addresses.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: showcause

resources: [../cpu] # or ../gpu
components: [../components/api, ../components/kafka-sasl, ../components/policy] # all optional

images:
  - {name: showcause-worker, newName: registry.example.com/showcause-worker, newTag: 0.1.0}
  - {name: showcause-triton, newName: registry.example.com/showcause-triton, newTag: 0.1.0}
  - {name: showcause-train, newName: registry.example.com/showcause-train, newTag: 0.1.0}

configMapGenerator:
  - name: showcause-settings
    behavior: merge
    literals:
      - SHOWCAUSE_BROKERS=kafka-1.example.com:9093,kafka-2.example.com:9093
      - SHOWCAUSE_REDIS_URL=redis://redis.example.com:6379
      - SHOWCAUSE_MODEL=
  - name: triton-models
    behavior: merge
    literals:
      - SHOWCAUSE_MODEL=
      - SHOWCAUSE_STANDBY_MODEL=

patches:
  - target: {kind: ScaledObject, name: triton}
    patch: |
      - {op: replace, path: /spec/triggers/0/metadata/serverAddress, value: "http://prometheus.example.com:9090"}
