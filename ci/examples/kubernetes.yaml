# Runs the suite in an image as four shards. The last shard waits for the others and merges
# the results into /results/JOB-UID/merged, and the Job fails if that run does.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: shaderproof-results
spec:
  accessModes: [ReadWriteMany]
  resources:
    requests:
      storage: 5Gi
---
apiVersion: batch/v1
kind: Job
metadata:
  name: shaderproof
spec:
  completionMode: Indexed
  completions: 4 # Keep SHARDS equal to this.
  parallelism: 4
  backoffLimit: 4
  activeDeadlineSeconds: 3600
  podFailurePolicy:
    rules:
      # An evicted pod runs again, but a verdict is final.
      - action: Ignore
        onPodConditions:
          - { type: DisruptionTarget, status: "True" }
      - action: FailJob
        onExitCodes: { containerName: shard, operator: In, values: [1, 2, 4] }
  template:
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
        fsGroup: 1000
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: shard
          image: shaderproof # Built from ci/Dockerfile, with your scenes in /suite.
          workingDir: /suite
          command:
            - sh
            - -ec
            - |
              shard=$((JOB_COMPLETION_INDEX + 1))
              run="$RESULTS/$JOB_UID"
              # It outlives the Job, so the next one starts warm.
              export SHADERPROOF_CACHE_DIR="$RESULTS/cache-$shard"
              if [ -n "${COMPILE:-}" ]; then
                exec shaderproof compile $COMPILE --shard "$shard/$SHARDS" -o "$run/compiled"
              fi
              status=0
              # The workers together must stay below the pod's memory, or a greedy shader costs the whole shard.
              shaderproof run --device llvmpipe --jobs 2 --memory 1536 \
                --shard "$shard/$SHARDS" --out "$run/shard-$shard" || status=$?
              # Failed cases and an empty shard are for the merged run to judge.
              case $status in 0 | 1 | 4) touch "$run/done-$shard" ;; *) exit "$status" ;; esac
              [ "$shard" = "$SHARDS" ] || exit 0
              for other in $(seq "$SHARDS"); do
                until [ -e "$run/done-$other" ]; do sleep 1; done
              done
              shaderproof report "$run"/shard-* --out "$run/merged" --junit "$run/merged/junit.xml"
          env:
            - { name: SHARDS, value: "4" }
            # Such as "shaders --emit spirv,dxil": the shards then compile into /results/JOB-UID/compiled.
            - { name: COMPILE, value: "" }
            - { name: RESULTS, value: /results }
            - name: JOB_UID
              valueFrom:
                fieldRef:
                  fieldPath: metadata.labels['batch.kubernetes.io/controller-uid']
          resources:
            requests: { cpu: "2", memory: 4Gi }
            limits: { cpu: "2", memory: 4Gi }
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: results, mountPath: /results }
      volumes:
        - name: results
          persistentVolumeClaim: { claimName: shaderproof-results }
