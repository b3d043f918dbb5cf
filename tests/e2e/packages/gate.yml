---
- name: Run the gate, and reboot nothing
  hosts: all
  gather_facts: false
  tasks:
    - name: Ask nodevet
      ansible.builtin.import_role:
        name: nodevet
        tasks_from: reboot_gate
