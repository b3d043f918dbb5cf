# docs/monitoring.md explains each alert. The rules keep every label of a target, and work under any
# job's name, so metrics may also come through node_exporter's textfile collector.
groups:
  - name: nodevet
    interval: 1m
    rules:
      # Most of a node's series are 0. The alerts and the dashboard read only the few that are not.
      - record: nodevet:check_status:alarm
        expr: nodevet_check_status{status=~"warn|fail|unknown"} == 1

      - record: nodevet:verdict:current
        expr: nodevet_verdict == 1

      # Remembers for a day which targets had nodevet's metrics, to notice when they go away.
      - record: nodevet:last_seen:timestamp_seconds
        expr: |
          max without (version) (timestamp(nodevet_build_info))
          or nodevet:last_seen:timestamp_seconds > time() - 86400

      - record: nodevet:agent:down
        expr: |
          group without () (
            (up{job="nodevet"} or up and nodevet:last_seen:timestamp_seconds)
            unless ignoring (version) nodevet_build_info
          )

      # By change and not by age, so that a node's wrong clock does not matter.
      - record: nodevet:agent:stale
        expr: |
          group without () (
            nodevet_last_run_timestamp_seconds
            and changes(nodevet_last_run_timestamp_seconds[15m]) == 0
          )

      # Siblings share cluster, pool, platform and kubelet version.
      - record: nodevet:config_info:versioned
        expr: |
          nodevet_config_info
          * ignoring (kind, digest, name, platform, kubelet_version, cloud_provider)
          group_left (platform, kubelet_version)
          topk without (name, platform, kubelet_version, cloud_provider) (1, nodevet_node_info)

      - record: nodevet:config_info:usual
        expr: |
          count by (cluster, pool, platform, kubelet_version, kind, digest) (nodevet:config_info:versioned) * 3
          >= ignoring (digest) group_left
          count by (cluster, pool, platform, kubelet_version, kind) (nodevet:config_info:versioned) * 2

      - record: nodevet:config_info:odd
        expr: |
          nodevet:config_info:versioned
          and on (cluster, pool, platform, kubelet_version, kind) nodevet:config_info:usual
          unless on (cluster, pool, platform, kubelet_version, kind, digest) nodevet:config_info:usual

      # A verdict includes the earlier ones, so only the first event at which a node fails alerts.
      - alert: NodevetNodeFailing
        expr: |
          nodevet:check_status:alarm{status="fail", check!~"cluster.selectors|azure.storage-class"}
          and ignoring (check, when) nodevet:verdict:current{when="now", status="fail"}
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} is broken now, and fails {{ $labels.check }}"
          description: "Run `nodevet --check` there, and `nodevet explain {{ $labels.check }}`."
          runbook_url: file:///usr/share/doc/nodevet/docs/monitoring.md#nodevetnodefailing

      - alert: NodevetRestartUnsafe
        expr: |
          nodevet:check_status:alarm{status="fail", check!~"cluster.selectors|azure.storage-class"}
          and ignoring (check, when) nodevet:verdict:current{when="restart", status="fail"}
          unless ignoring (check, when) nodevet:verdict:current{when="now", status="fail"}
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} will not survive a restart of its kubelet or runtime, and fails {{ $labels.check }}"
          description: "Run `nodevet --check` there, and `nodevet explain {{ $labels.check }}`."
          runbook_url: file:///usr/share/doc/nodevet/docs/monitoring.md#nodevetrestartunsafe

      - alert: NodevetRebootUnsafe
        expr: |
          nodevet:check_status:alarm{status="fail", check!~"cluster.selectors|azure.storage-class"}
          and ignoring (check, when) nodevet:verdict:current{when="reboot", status="fail"}
          unless ignoring (check, when) nodevet:verdict:current{when="restart", status="fail"}
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} will not survive a reboot, and fails {{ $labels.check }}"
          description: "Run `nodevet --check` there, and `nodevet explain {{ $labels.check }}`."
          runbook_url: file:///usr/share/doc/nodevet/docs/monitoring.md#nodevetrebootunsafe

      - alert: NodevetUpgradeUnsafe
        expr: |
          nodevet:check_status:alarm{status="fail", check!~"cluster.selectors|azure.storage-class"}
          and ignoring (check, when) nodevet:verdict:current{when="upgrade", status="fail"}
          unless ignoring (check, when) nodevet:verdict:current{when="reboot", status="fail"}
        for: 15m
        labels: {severity: info}
        annotations:
          summary: "{{ $labels.instance }} will not survive the upgrade, and fails {{ $labels.check }}"
          description: "Run `nodevet --check` there, and `nodevet explain {{ $labels.check }}`."
          runbook_url: file:///usr/share/doc/nodevet/docs/monitoring.md#nodevetupgradeunsafe

      - alert: NodevetClusterFailing
        expr: nodevet:check_status:alarm{status="fail", check=~"cluster.selectors|azure.storage-class"}
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The cluster of {{ $labels.instance }} fails {{ $labels.check }}"
          description: "Run `nodevet --check` there, and `nodevet explain {{ $labels.check }}`."
          runbook_url: file:///usr/share/doc/nodevet/docs/monitoring.md#nodevetclusterfailing

      - alert: NodevetCertificateExpiring
        expr: nodevet_certificate_expiry_timestamp_seconds < time() + 30 * 86400
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The certificate {{ $labels.certificate }} on {{ $labels.instance }} ends at {{ $value | humanizeTimestamp }}"
          description: "Run `nodevet --check` there, and `nodevet explain control-plane.certificates`."
          runbook_url: file:///usr/share/doc/nodevet/docs/monitoring.md#nodevetcertificateexpiring

      # The gauge counts waived files too. With all of them waived, the check is skipped.
      - alert: NodevetDrift
        expr: |
          nodevet_drifted_files > 0
          unless ignoring (check, status) nodevet_check_status{check="drift.files", status="skip"} == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Watched files have changed on {{ $labels.instance }}"
          description: "Run `nodevet drift show` there, and `nodevet explain drift.files`."
          runbook_url: file:///usr/share/doc/nodevet/docs/monitoring.md#nodevetdrift

      - alert: NodevetReloadFailed
        expr: nodevet_config_reload_success == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "nodevet on {{ $labels.instance }} refused its new config"
          description: "`journalctl -u nodevet` there has the cause. The next start of nodevet will fail."
          runbook_url: file:///usr/share/doc/nodevet/docs/monitoring.md#nodevetreloadfailed

      # Before the first run every check is unknown; that is NodevetAgentStale's to report.
      - alert: NodevetCheckUnknown
        expr: |
          nodevet:check_status:alarm{status="unknown"}
          and ignoring (check, status) nodevet_last_run_timestamp_seconds > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.check }} cannot see what it needs on {{ $labels.instance }}"
          description: "Run `nodevet --check` there, and `nodevet explain {{ $labels.check }}`."
          runbook_url: file:///usr/share/doc/nodevet/docs/monitoring.md#nodevetcheckunknown

      - alert: NodevetAgentDown
        expr: nodevet:agent:down
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "No metrics come from nodevet on {{ $labels.instance }}"
          description: "Run `systemctl status nodevet` there."
          runbook_url: file:///usr/share/doc/nodevet/docs/monitoring.md#nodevetagentdown

      - alert: NodevetAgentStale
        expr: nodevet:agent:stale
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "nodevet on {{ $labels.instance }} has stopped checking"
          description: "Run `systemctl status nodevet` there."
          runbook_url: file:///usr/share/doc/nodevet/docs/monitoring.md#nodevetagentstale

      # Without the port, a node that is scraped both directly and through node_exporter is one.
      - alert: NodevetDuplicateNodeName
        expr: |
          nodevet_node_info{name!=""} and on (cluster, name)
          count by (cluster, name) (
            group by (cluster, name, instance) (
              label_replace(nodevet_node_info, "instance", "$1", "instance", "(.+):[0-9]+")
            )
          ) > 1
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} shares the node name {{ $labels.name }} with another host"
          description: "Run `nodevet --check` on both, and `nodevet explain kubelet.node-name`."
          runbook_url: file:///usr/share/doc/nodevet/docs/monitoring.md#nodevetduplicatenodename

      - alert: NodevetOddOneOut
        expr: nodevet:config_info:odd
        for: 1h
        labels: {severity: info}
        annotations:
          summary: "The {{ $labels.kind }} settings of {{ $labels.instance }} differ from its siblings'"
          description: "Compare `nodevet facts` there with a sibling's."
          runbook_url: file:///usr/share/doc/nodevet/docs/monitoring.md#nodevetoddoneout

      # For kured, not for people. It has no `for`: a reboot must not slip through while it waits.
      - alert: NodevetHoldReboot
        expr: |
          group without (when, status) (nodevet:verdict:current{when="reboot", status=~"fail|unknown"})
          or nodevet:agent:down
          or nodevet:agent:stale
          or absent(nodevet_build_info)
        labels: {severity: none}
        annotations:
          summary: "A reboot of {{ or $labels.instance `any node` }} is not known to be safe"
          description: "Run `nodevet --check` there."
          runbook_url: file:///usr/share/doc/nodevet/docs/monitoring.md#nodevetholdreboot
