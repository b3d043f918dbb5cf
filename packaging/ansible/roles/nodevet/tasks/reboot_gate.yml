---
# Fails on a node that nodevet does not expect back from a reboot, or could not see all of.
- name: Ask nodevet for its forecast
  ansible.builtin.command: nodevet --check --format json
  environment:
    # sudo on RHEL leaves out /usr/local/bin, where the tarball puts it.
    PATH: /usr/local/bin:/usr/bin
  register: nodevet_forecast
  changed_when: false
  check_mode: false
  failed_when: nodevet_forecast.rc not in [0, 1, 3]

- name: Refuse the reboot unless the node will survive it
  vars:
    nodevet_report: "{{ nodevet_forecast.stdout | from_json }}"
  ansible.builtin.assert:
    that: nodevet_report.verdict.reboot in nodevet_reboot_verdicts
    quiet: true
    fail_msg: >-
      Not rebooting: the verdict is {{ nodevet_report.verdict.reboot }}.
      {% for check in nodevet_report.checks %}{% for finding in check.findings
      if finding.status not in nodevet_reboot_verdicts + ['pass', 'skip'] -%}
      [{{ check.id }}: {{ finding.status }}] {{ finding.message }} {% endfor %}{% endfor %}
