---
- name: Reboot the nodes one by one, and stop at one that would not come back
  hosts: all
  become: true
  serial: 1
  any_errors_fatal: true
  gather_facts: false
  tasks:
    - name: Ask nodevet first
      ansible.builtin.import_role:
        name: nodevet
        tasks_from: reboot_gate

    # Drain the node here, and uncordon it after the reboot.
    - name: Reboot
      ansible.builtin.reboot:
