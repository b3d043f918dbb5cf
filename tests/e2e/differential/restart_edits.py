"""Edits of a kubeadm node: a setting, and one of the ways in which people write it down."""

from dataclasses import dataclass
from random import Random

from restart_settings import flag, yaml

# A path in the node's root, and its text; None removes the file.
Files = dict[str, str | None]

UNIT = "usr/lib/systemd/system/kubelet.service"
DROP_INS = "etc/systemd/system/kubelet.service.d"
EXTRA_ENV = "etc/default/kubelet"
FLAGS_ENV = "var/lib/kubelet/kubeadm-flags.env"
CONFIG = "var/lib/kubelet/config.yaml"
CONFIG_DIR = "etc/kubernetes/kubelet.conf.d"
START = "/usr/bin/kubelet $KUBELET_BASE_ARGS $KUBELET_KUBEADM_ARGS"
HEADER = "apiVersion: kubelet.config.k8s.io/v1beta1\nkind: KubeletConfiguration\n"

# In these templates, @ stands for the words. Some hand them on, some garble or lose them.
ENVIRONMENT_FILES = [
    *["V=@", 'V="@"', "V='@'", "  V = @  ", "# V=--old\n\nV=@", "V=--old\nV=@", 'V="--v=1\n  @"'],
    *["V=--v=1 \\\n  @", 'V="--v=1 " "@"', "V=@\r", "; note\r\nV='@'\r", "V=\"'@'\""],
    *["export V=@", "#V=@", "V=@\nV=", "\ufeffV=@", "V=--v=1\n@", "V=@ # note", 'V="@" # note'],
    *['V="$V @"', "V=--v=1 \\\r\n  @\r", 'V="@', "V=“@”", "V=@;"],
]
DROP_IN_LINES = [
    *[f"ExecStart=\nExecStart={START} @", f"ExecStart=\nExecStart={START} \\\n  @"],
    *[f"ExecStart=\nExecStart={START} \\\n# --old \\\n  @", f"ExecStart=\nExecStart={START}\n  @"],
    *[f'ExecStart=\nExecStart={START} "@"', f"ExecStart=\r\nExecStart={START} @\r"],
    *[f"ExecStart={START} @", f"ExecStart=\nExecStart=-{START} @", f"execstart={START} @"],
    f'Environment="A=@"\nExecStart=\nExecStart={START} $A',
    f"Environment=A=@\nExecStart=\nExecStart={START} $A",
    f"Environment='A=@' B=--v=1\nExecStart=\nExecStart={START} $B $A $UNSET",
    f'Environment="A=@"\nExecStart=\nExecStart={START} ${{A}}',
    f'Environment="A=@"\nEnvironment="A=--v=1"\nExecStart=\nExecStart={START} $A',
    'Environment="KUBELET_EXTRA_ARGS=@"',
]
UNIT_LINES = (
    [
        *["EnvironmentFile=-/etc/nowhere", "Enviroment=A=b", "LimitNOFILE=1024", "Nice=often"],
        *["# ExecStart=/bin/false", f"ExecStart=\nExecStart={START} $UNSET", "no assignment"],
        *[
            "ExecStartPre=-/usr/bin/nowhere",
            "ExecStartPre=/bin/true",
            "EnvironmentFile=/etc/os-rel*",
        ],
        f"ExecStart=\nExecStart={START} --provider-id=lab://%H/%%/${{UNSET}}",
        f"ExecStart=\nExecStart={START.removeprefix('/usr/bin/')}",
    ],
    [
        *["EnvironmentFile=/etc/nowhere", "ExecStart=", f"ExecStart={START}", "[Service"],
        *[f"ExecStart=\nExecStart={START} ${{UNSET}}", f"ExecStart=\nExecStart={START} '--v=2"],
        f"ExecStart=\nExecStart={START.replace('/usr/bin', '/usr/local/bin')}",
        f"ExecStart=\nExecStart={START.removeprefix('/')}",
        f"Environment=LEVEL=2\nExecStart=\nExecStart={START} --v=$LEVEL",
        f"ExecStart=\nExecStart={START} --v=${{LEVEL:-2}}",
        f"ExecStart=\nExecStart={START} > /var/log/kubelet.log",
        f"ExecStart=\nExecStart={START} --v=2 \\ \n  --max-pods=50",
    ],
)
DROP_IN_PATHS = [
    *[f"{DROP_INS}/20-own.conf"] * 8,
    *[f"{DROP_INS}/05-early.conf", f"{DROP_INS}/20-own.conf.bak", f"{DROP_INS}/override"],
    *[f"{UNIT}.d/99-vendor.conf", "usr/local/lib/systemd/system/kubelet.service.d/50-site.conf"],
]


@dataclass
class Edit:
    about: str
    files: Files


def environment_file(rng: Random, minor: int, sound: bool, healthy: Files) -> Edit:
    words = " ".join([flag(rng, minor, True)] * rng.randint(0, 1) + [flag(rng, minor, sound)])
    if rng.random() < 0.15:
        return Edit(words, {FLAGS_ENV: str(healthy[FLAGS_ENV]).replace('"\n', f' {words}"\n')})
    template = rng.choice(ENVIRONMENT_FILES[: rng.choice([3, len(ENVIRONMENT_FILES)])])
    text = template.replace("V", "KUBELET_EXTRA_ARGS").replace("@", words)
    return Edit(text, {EXTRA_ENV: text + rng.choice(["\n", "\n", ""])})


def drop_in(rng: Random, minor: int, sound: bool, healthy: Files) -> Edit:
    if rng.random() < 0.35:
        lines = rng.choice(UNIT_LINES[not sound])
    else:
        lines = rng.choice(DROP_IN_LINES).replace("@", flag(rng, minor, sound))
    path = rng.choice(DROP_IN_PATHS)
    section = rng.choice(
        ["[Service]\n"] * 12 + ["", "[service]\n", "[Unit]\n", "\ufeff[Service]\n"]
    )
    files: Files = {path: f"{section}{lines}\n"}
    if rng.random() < 0.3:
        files[EXTRA_ENV] = None
    return Edit(f"{path.split('/')[-1]}: {section}{lines}", files)


def config_file(rng: Random, minor: int, sound: bool, healthy: Files) -> Edit:
    lines = yaml(rng, minor, sound)
    text = f"{healthy[CONFIG]}{lines}\n"
    files: Files = {CONFIG: rng.choice([text] * 4 + [text.replace("\n", "\r\n"), f"\ufeff{text}"])}
    if rng.random() < 0.2:
        words = flag(rng, minor, True)
        lines, files[EXTRA_ENV] = f"{lines} with {words}", f"KUBELET_EXTRA_ARGS={words}\n"
    return Edit(lines, files)


def config_dir(rng: Random, minor: int, sound: bool, healthy: Files) -> Edit:
    if minor < 29 and rng.random() < 0.8:
        return config_file(rng, minor, sound, healthy)
    name = rng.choice(["10-own.conf"] * 4 + ["pool/20.conf", "10-own.yaml"])
    text = HEADER * (rng.random() < 0.9) + yaml(rng, minor, sound) + "\n"
    alpha = "KUBELET_CONFIG_DROPIN_DIR_ALPHA=1\n" * (rng.random() < 0.7)
    files: Files = {
        EXTRA_ENV: f"{alpha}KUBELET_EXTRA_ARGS=--config-dir=/{CONFIG_DIR}\n",
        f"{CONFIG_DIR}/{name}": text,
    }
    if rng.random() < 0.3:
        files[f"{CONFIG_DIR}/90-last.conf"] = HEADER + yaml(rng, minor, True) + "\n"
    return Edit(f"{name}: {text.removeprefix(HEADER)}", files)


def whole_file(rng: Random, minor: int, sound: bool, healthy: Files) -> Edit:
    config = str(healthy[CONFIG])
    harmless: list[tuple[str, str | None]] = [
        (EXTRA_ENV, None),
        (CONFIG, f"---\n{config}---\nkind: Other\n"),
        (f"{DROP_INS}/10-kubeadm.conf", healthy[f"{UNIT}.d/10-kubeadm.conf"]),
        ("etc/systemd/system/kubelet.service", healthy[UNIT]),
    ]
    faulty: list[tuple[str, str | None]] = [
        (CONFIG, None),
        (CONFIG, ""),
        (CONFIG, config.replace("v1beta1", "v1")),
        (CONFIG, config.replace("kind: KubeletConfiguration\n", "")),
        (CONFIG, config.replace("KubeletConfiguration", "KubeletConfig")),
        ("etc/systemd/system/kubelet.service", ""),
    ]
    path, text = rng.choice(harmless if sound else faulty)
    return Edit(f"{path} is {text!r:.70}", {path: text})


def generate(rng: Random, minor: int, healthy: Files) -> Edit:
    places = [environment_file, drop_in, config_file, config_dir, whole_file]
    [place] = rng.choices(places, weights=[34, 26, 26, 9, 5])
    return place(rng, minor, rng.random() < 0.5, healthy)
