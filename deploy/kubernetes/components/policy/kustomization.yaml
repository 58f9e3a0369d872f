# Your policy, for the workers and the API. List it after `api`.
# Needs the ConfigMap `showcause-policy`, with `policy.toml` and its term files.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
namespace: showcause
patches:
  # The whole folder, under a name with no hash, so that a change reaches running pods and restarts none.
  - target: {kind: Deployment, name: worker|api}
    patch: |
      - op: add
        path: /spec/template/spec/volumes/-
        value: {name: policy, configMap: {name: showcause-policy}}
      - op: add
        path: /spec/template/spec/containers/0/volumeMounts/-
        value: {name: policy, mountPath: /policy, readOnly: true}
      - op: add
        path: /spec/template/spec/containers/0/env/-
        value: {name: SHOWCAUSE_POLICY, value: /policy/policy.toml}
