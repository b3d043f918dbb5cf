# promtool test rules tests/e2e/monitoring/rules.test.yml
rule_files: [../../../packaging/prometheus/nodevet.rules.yml]
evaluation_interval: 1m

tests:
  - name: a healthy node is quiet, though its clock is wrong and it is scraped twice
    interval: 1m
    input_series:
      - {series: 'up{job="nodevet", instance="a:9737"}', values: 1x90}
      - {series: 'up{job="node", instance="a:9100"}', values: 1x90}
      - {series: 'up{job="node", instance="no-agent:9100"}', values: 0x90}
      - {series: 'nodevet_build_info{job="nodevet", instance="a:9737", version="1"}', values: 1x90}
      - {series: 'nodevet_build_info{job="node", instance="a:9100", version="1"}', values: 1x90}
      - {series: 'nodevet_node_info{job="nodevet", instance="a:9737", name="a"}', values: 1x90}
      - {series: 'nodevet_node_info{job="node", instance="a:9100", name="a"}', values: 1x90}
      - {series: 'nodevet_last_run_timestamp_seconds{job="nodevet", instance="a:9737"}', values: 1+1x90}
      - {series: 'nodevet_check_status{job="nodevet", instance="a:9737", check="dns.fqdn", status="fail"}', values: 0x90}
      - {series: 'nodevet_check_status{job="nodevet", instance="a:9737", check="dns.search", status="warn"}', values: 1x90}
      - {series: 'nodevet_verdict{job="nodevet", instance="a:9737", when="reboot", status="fail"}', values: 0x90}
      - {series: 'nodevet_verdict{job="nodevet", instance="a:9737", when="reboot", status="warn"}', values: 1x90}
      - {series: 'nodevet_drifted_files{job="nodevet", instance="a:9737"}', values: 0x90}
    promql_expr_test:
      - {expr: ALERTS, eval_time: 90m, exp_samples: []}

  - name: only the first event at which a node fails alerts, and a repair resolves it
    interval: 1m
    input_series:
      - {series: 'nodevet_check_status{instance="a", check="kubelet.args", status="fail"}', values: 1x79 0x10}
      - {series: 'nodevet_check_status{instance="a", check="cluster.selectors", status="fail"}', values: 1x19 0x70}
      - {series: 'nodevet_verdict{instance="a", when="now", status="fail"}', values: 1x19 0x70}
      - {series: 'nodevet_verdict{instance="a", when="restart", status="fail"}', values: 1x39 0x50}
      - {series: 'nodevet_verdict{instance="a", when="reboot", status="fail"}', values: 1x59 0x30}
      - {series: 'nodevet_verdict{instance="a", when="upgrade", status="fail"}', values: 1x79 0x10}
      - {series: 'nodevet_build_info{instance="a"}', values: 1x90}
    alert_rule_test:
      - eval_time: 5m
        alertname: NodevetNodeFailing
        exp_alerts:
          - exp_labels: {instance: a, check: kubelet.args, status: fail, severity: critical}
            exp_annotations:
              summary: a is broken now, and fails kubelet.args
              description: Run `nodevet --check` there, and `nodevet explain kubelet.args`.
              runbook_url: file:///usr/share/doc/nodevet/docs/monitoring.md#nodevetnodefailing
    promql_expr_test:
      - expr: &firing count by (alertname, instance) (ALERTS{alertstate="firing"})
        eval_time: 0m
        exp_samples:
          - &held {labels: '{alertname="NodevetHoldReboot", instance="a"}', value: 1}
      - {expr: *firing, eval_time: 4m, exp_samples: [*held]}
      - expr: *firing
        eval_time: 19m
        exp_samples:
          - {labels: '{alertname="NodevetNodeFailing", instance="a"}', value: 1}
          - {labels: '{alertname="NodevetClusterFailing", instance="a"}', value: 1}
          - *held
      - expr: *firing
        eval_time: 39m
        exp_samples: [{labels: '{alertname="NodevetRestartUnsafe", instance="a"}', value: 1}, *held]
      - expr: *firing
        eval_time: 59m
        exp_samples: [{labels: '{alertname="NodevetRebootUnsafe", instance="a"}', value: 1}, *held]
      - expr: *firing
        eval_time: 79m
        exp_samples: [{labels: '{alertname="NodevetUpgradeUnsafe", instance="a"}', value: 1}]
      - {expr: ALERTS, eval_time: 80m, exp_samples: []}

  - name: drift and unknown must last, and an agent that never ran is stale and not unknown
    interval: 1m
    input_series:
      - {series: 'nodevet_build_info{instance="a"}', values: 1x40}
      - {series: 'nodevet_drifted_files{instance="a"}', values: 2x40}
      - {series: 'nodevet_check_status{instance="a", check="drift.files", status="skip"}', values: 0x40}
      - {series: 'nodevet_drifted_files{instance="accepted"}', values: 0x20 1x10 0x10}
      - {series: 'nodevet_drifted_files{instance="waived"}', values: 1x40}
      - {series: 'nodevet_check_status{instance="waived", check="drift.files", status="skip"}', values: 1x40}
      - {series: 'nodevet_check_status{instance="a", check="dns.fqdn", status="unknown"}', values: 1x40}
      - {series: 'nodevet_verdict{instance="a", when="reboot", status="unknown"}', values: 1x40}
      - {series: 'nodevet_last_run_timestamp_seconds{instance="a"}', values: 1+60x40}
      - {series: 'nodevet_check_status{instance="new", check="dns.fqdn", status="unknown"}', values: 1x40}
      - {series: 'nodevet_last_run_timestamp_seconds{instance="new"}', values: 0x40}
    promql_expr_test:
      - expr: *firing
        eval_time: 9m
        exp_samples: [*held, {labels: '{alertname="NodevetHoldReboot", instance="new"}', value: 1}]
      - expr: *firing
        eval_time: 30m
        exp_samples:
          - {labels: '{alertname="NodevetDrift", instance="a"}', value: 1}
          - {labels: '{alertname="NodevetCheckUnknown", instance="a"}', value: 1}
          - {labels: '{alertname="NodevetAgentStale", instance="new"}', value: 1}
          - {labels: '{alertname="NodevetHoldReboot", instance="new"}', value: 1}
          - *held

  - name: a certificate alerts from 30 days before its end until it is renewed
    interval: 1m
    input_series:
      - {series: 'nodevet_certificate_expiry_timestamp_seconds{instance="a", certificate="etcd-server"}', values: 2592600x39 31536000x20}
      - {series: 'nodevet_build_info{instance="a"}', values: 1x60}
    promql_expr_test:
      - {expr: *firing, eval_time: 20m, exp_samples: []}
      - expr: *firing
        eval_time: 30m
        exp_samples:
          - {labels: '{alertname="NodevetCertificateExpiring", instance="a"}', value: 1}
      - {expr: *firing, eval_time: 45m, exp_samples: []}

  - name: an agent that is gone is noticed under any job, and a target that was removed is not
    interval: 1m
    input_series:
      - {series: 'up{job="nodevet", instance="never"}', values: 0x60}
      - {series: 'up{job="node", instance="file-gone"}', values: 1x60}
      - {series: 'nodevet_build_info{job="node", instance="file-gone", version="1"}', values: 1x5 stale}
      - {series: 'up{job="node", instance="file-old"}', values: 1x60}
      - {series: 'nodevet_build_info{job="node", instance="file-old", version="1"}', values: 1x60}
      - {series: 'nodevet_last_run_timestamp_seconds{job="node", instance="file-old"}', values: 1+60x5 301x55}
      - {series: 'up{job="nodevet", instance="removed"}', values: 1x5 stale}
      - {series: 'nodevet_build_info{job="nodevet", instance="removed", version="1"}', values: 1x5 stale}
    promql_expr_test:
      - expr: *firing
        eval_time: 60m
        exp_samples:
          - {labels: '{alertname="NodevetAgentDown", instance="never"}', value: 1}
          - {labels: '{alertname="NodevetAgentDown", instance="file-gone"}', value: 1}
          - {labels: '{alertname="NodevetAgentStale", instance="file-old"}', value: 1}
          - {labels: '{alertname="NodevetHoldReboot", instance="never"}', value: 1}
          - {labels: '{alertname="NodevetHoldReboot", instance="file-gone"}', value: 1}
          - {labels: '{alertname="NodevetHoldReboot", instance="file-old"}', value: 1}

  - name: with no metrics at all, reboots are held
    interval: 1m
    input_series: []
    promql_expr_test:
      - {expr: *firing, eval_time: 1m, exp_samples: [{labels: '{alertname="NodevetHoldReboot"}', value: 1}]}

  - name: a name must be unique within its cluster
    interval: 1m
    input_series:
      - {series: 'nodevet_build_info{instance="a:9737"}', values: 1x10}
      - {series: 'nodevet_node_info{cluster="x", instance="a:9737", name="n"}', values: 1x10}
      - {series: 'nodevet_node_info{cluster="x", instance="b:9737", name="n"}', values: 1x10}
      - {series: 'nodevet_node_info{cluster="y", instance="c:9737", name="n"}', values: 1x10}
      - {series: 'nodevet_node_info{cluster="y", instance="nameless-1:9737"}', values: 1x10}
      - {series: 'nodevet_node_info{cluster="y", instance="nameless-2:9737"}', values: 1x10}
    promql_expr_test:
      - expr: *firing
        eval_time: 10m
        exp_samples:
          - {labels: '{alertname="NodevetDuplicateNodeName", instance="a:9737"}', value: 1}
          - {labels: '{alertname="NodevetDuplicateNodeName", instance="b:9737"}', value: 1}

  - name: the odd one out needs two thirds of its siblings against it
    interval: 1m
    input_series:
      - {series: 'nodevet_build_info{instance="a"}', values: 1x60}
      - {series: 'nodevet_node_info{instance="a", kubelet_version="1.33"}', values: 1x60}
      - {series: 'nodevet_node_info{instance="b", kubelet_version="1.33"}', values: 1x60}
      - {series: 'nodevet_node_info{instance="odd", kubelet_version="1.33"}', values: 1x60}
      - {series: 'nodevet_node_info{instance="upgraded", kubelet_version="1.34"}', values: 1x60}
      - {series: 'nodevet_node_info{instance="gpu", pool="gpu", kubelet_version="1.33"}', values: 1x60}
      - {series: 'nodevet_config_info{instance="a", kind="kubelet", digest="1"}', values: 1x60}
      - {series: 'nodevet_config_info{instance="b", kind="kubelet", digest="1"}', values: 1x60}
      - {series: 'nodevet_config_info{instance="odd", kind="kubelet", digest="2"}', values: 1x60}
      - {series: 'nodevet_config_info{instance="upgraded", kind="kubelet", digest="3"}', values: 1x60}
      - {series: 'nodevet_config_info{instance="gpu", pool="gpu", kind="kubelet", digest="4"}', values: 1x60}
      - {series: 'nodevet_config_info{instance="a", kind="dns", digest="5"}', values: 1x60}
      - {series: 'nodevet_config_info{instance="b", kind="dns", digest="6"}', values: 1x60}
    promql_expr_test:
      - {expr: *firing, eval_time: 59m, exp_samples: []}
      - expr: *firing
        eval_time: 60m
        exp_samples: [{labels: '{alertname="NodevetOddOneOut", instance="odd"}', value: 1}]

  - name: a refused reload alerts until one succeeds
    interval: 1m
    input_series:
      - {series: 'nodevet_config_reload_success{instance="a"}', values: 0x9 1x10}
      - {series: 'nodevet_build_info{instance="a"}', values: 1x20}
    promql_expr_test:
      - expr: *firing
        eval_time: 6m
        exp_samples: [{labels: '{alertname="NodevetReloadFailed", instance="a"}', value: 1}]
      - {expr: *firing, eval_time: 12m, exp_samples: []}
