"""Finding Java, and the JARs that Spark lacks."""

import logging
import os
import re
import shutil
import subprocess
import tempfile
from functools import partial
from importlib import metadata
from pathlib import Path

from filelock import FileLock
from pyspark.find_spark_home import _find_spark_home

from udf_registry import machine
from udf_registry.config import Config
from udf_registry.errors import ProjectError

log = logging.getLogger(__name__)

_INSTALL = "Install Java 17 or newer (apt install openjdk-17-jre-headless, or brew install openjdk@17)"
# Spark's own resolver looks in ~/.m2 first, and fails where that holds a POM without its JAR.
_SETTINGS = """<ivysettings><settings defaultResolver="central"/>
<resolvers><ibiblio name="central" m2compatible="true"/></resolvers></ivysettings>"""
_MODULE = """<ivy-module version="2.0"><info organisation="udf-registry" module="jars"/><dependencies>{wanted}
<exclude org="(?!({groups})$).*" module=".*" artifact=".*" type=".*" ext=".*" matcher="regexp"/>
<exclude org=".*" module="bundle|netty-nio-client" artifact=".*" type=".*" ext=".*" matcher="regexp"/>
</dependencies></ivy-module>"""
_DEPENDENCY = '<dependency org="{}" name="{}" rev="{}" conf="default->default"/>'
_AWS_SDK, _POSTGRES = "2.35.4", "42.7.15"


def find_java() -> str:
    """The `java` that Spark's launcher will run."""
    home = os.environ.get("JAVA_HOME")
    java = shutil.which("java", path=os.path.join(home, "bin") if home else None)
    if java is None:
        where = f" in JAVA_HOME ({home})" if home else ""
        raise ProjectError(f"Java was not found{where}. {_INSTALL}, or point JAVA_HOME at it.")
    banner = subprocess.run([java, "-version"], capture_output=True, text=True, check=False).stderr
    found = re.search(r'version "(?:1\.)?(\d+)', banner)
    if not found or int(found[1]) < 17:
        what = f"is Java {found[1]}" if found else "does not run"
        raise ProjectError(f"{java} {what}. {_INSTALL}, or point JAVA_HOME at it.")
    return java


def needed_jars(java: str, config: Config) -> list[Path]:
    """Delta's, and those for S3 and PostgreSQL where the settings name them."""
    resolve = partial(_resolve, java, config.spark.get("spark.jars.ivySettings"))
    spark, delta = metadata.version("pyspark").rsplit(".", 1)[0], metadata.version("delta-spark")
    wanted = [f"io.delta:delta-spark_{spark}_2.13:{delta}"]
    jars = resolve("Delta Lake", f"delta-{delta}-spark-{spark}", wanted, "io.delta|io.unitycatalog")
    settings = " ".join([config.storage, *config.spark, *config.spark.values()])
    if ("s3a://" in settings or ".fs.s3a." in settings) and "hadoop-aws" not in settings:
        hadoop = next(Path(_find_spark_home(), "jars").glob("hadoop-client-api-*.jar")).stem.rpartition("-")[2]
        # Hadoop asks for the whole of AWS's SDK, which has 650 MB.
        parts = ("s3", "s3-transfer-manager", "apache-client", "sts")
        wanted = [f"org.apache.hadoop:hadoop-aws:{hadoop}", *(f"software.amazon.awssdk:{p}:{_AWS_SDK}" for p in parts)]
        groups = "org.apache.hadoop|software.amazon.*|org.reactivestreams"
        jars += resolve("Hadoop's S3 client", f"s3-{hadoop}-{_AWS_SDK}", wanted, groups)
    if "jdbc:postgresql:" in settings:
        wanted = [f"org.postgresql:postgresql:{_POSTGRES}"]
        jars += resolve("PostgreSQL's driver", f"postgresql-{_POSTGRES}", wanted, "org.postgresql")
    return jars


def _resolve(java: str, ivy_settings: str | None, title: str, name: str, wanted: list[str], groups: str) -> list[Path]:
    """Once a machine, with the Ivy that ships in Spark. Spark already has the dependencies outside `groups`."""
    folder = machine.cache_folder() / "jars" / name
    with FileLock(f"{folder}.lock"):
        if not folder.is_dir():
            log.info("Downloading %s, once for this machine", title)
            with tempfile.TemporaryDirectory(dir=folder.parent) as temporary:
                scratch = Path(temporary)
                dependencies = "".join(_DEPENDENCY.format(*each.split(":")) for each in wanted)
                (scratch / "settings.xml").write_text(_SETTINGS)
                (scratch / "ivy.xml").write_text(_MODULE.format(wanted=dependencies, groups=groups))
                _retrieve(java, scratch, Path(ivy_settings or scratch / "settings.xml").resolve(), title)
                (scratch / "jars").rename(folder)
    return sorted(folder.resolve().glob("*.jar"))


def _retrieve(java: str, scratch: Path, settings: Path, title: str) -> None:
    ivy = next(Path(_find_spark_home(), "jars").glob("ivy-*.jar"))
    command = [java, "-cp", str(ivy), "org.apache.ivy.Main", "-settings", str(settings), "-ivy", "ivy.xml"]
    command += ["-cache", "cache", "-types", "jar", "-retrieve", "jars/[artifact]-[revision].[ext]"]
    with subprocess.Popen(command, cwd=scratch, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as process:
        for line in process.stdout or []:
            log.debug("%s", line.rstrip())
            if done := re.search(r"\[SUCCESSFUL \].*!(\S+)", line):
                log.info("  %s", done[1])
    if process.returncode:
        raise ProjectError(
            f"{title} could not be downloaded from Maven Central. Check the network, "
            "or name a mirror's settings as spark.jars.ivySettings under `spark` in runner.yml."
        )
