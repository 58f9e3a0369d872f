apiVersion: batch/v1
kind: CronJob
metadata:
  name: retrain
spec:
  # It only writes a bundle: a person decides whether that goes live.
  # Set this to false once the claim `rows` holds labelled.jsonl.
  suspend: true
  schedule: "0 3 * * 0"
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      backoffLimit: 1
      # Both tries write the same folder, so the second waits until the first has ended.
      podReplacementPolicy: Failed
      activeDeadlineSeconds: 10800
      template:
        metadata:
          labels: {app.kubernetes.io/name: retrain}
        spec:
          restartPolicy: Never
          automountServiceAccountToken: false
          enableServiceLinks: false
          securityContext:
            runAsNonRoot: true
            runAsUser: 1000
            runAsGroup: 1000
            fsGroup: 1000
            seccompProfile: {type: RuntimeDefault}
          containers:
            - name: train
              image: showcause-train
              args: [train, --data=/rows/labelled.jsonl, --out=/bundles/$(JOB_NAME), --minutes=60, --threads=4]
              env:
                # Not the pod's name, so that a second try finds the first one's checkpoint.
                - name: JOB_NAME
                  valueFrom:
                    fieldRef: {fieldPath: "metadata.labels['batch.kubernetes.io/job-name']"}
                # The parent is the bundle that is live.
                - name: SHOWCAUSE_MODEL
                  valueFrom:
                    configMapKeyRef: {name: showcause-settings, key: SHOWCAUSE_MODEL}
              resources:
                requests: {cpu: "4", memory: 6Gi}
                limits: {memory: 8Gi}
              securityContext:
                allowPrivilegeEscalation: false
                readOnlyRootFilesystem: true
                capabilities: {drop: [ALL]}
              volumeMounts:
                - {name: rows, mountPath: /rows, readOnly: true}
                - {name: bundles, mountPath: /bundles}
                - {name: tmp, mountPath: /tmp}
          volumes:
            - name: rows
              persistentVolumeClaim: {claimName: rows, readOnly: true}
            - name: bundles
              persistentVolumeClaim: {claimName: bundles}
            - {name: tmp, emptyDir: {}}
---
# Every worker and Triton pod reads its bundle from here.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: bundles
spec:
  accessModes: [ReadWriteMany]
  resources:
    requests: {storage: 5Gi}
---
# Apart from the bundles, because it holds the text of posts.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: rows
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests: {storage: 5Gi}
