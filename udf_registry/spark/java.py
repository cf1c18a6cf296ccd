"""Finding Java, and Delta's JARs."""

import logging
import os
import re
import shutil
import subprocess
import tempfile
from importlib import metadata
from pathlib import Path

from filelock import FileLock
from pyspark.find_spark_home import _find_spark_home

from udf_registry import machine
from udf_registry.errors import ProjectError

log = logging.getLogger(__name__)

_INSTALL = "Install Java 17 or newer (apt install openjdk-17-jre-headless, or brew install openjdk@17)"
# Spark's own resolver looks in ~/.m2 first, and fails where that holds a POM without its JAR.
_SETTINGS = """<ivysettings><settings defaultResolver="central"/>
<resolvers><ibiblio name="central" m2compatible="true"/></resolvers></ivysettings>"""
# Spark already has everything else that Delta depends on.
_MODULE = r"""<ivy-module version="2.0"><info organisation="udf-registry" module="delta"/><dependencies>
<dependency org="io.delta" name="delta-spark_{spark}_2.13" rev="{delta}" conf="default->default"/>
<exclude org="(?!io\.(delta|unitycatalog)$).*" module=".*" artifact=".*" type=".*" ext=".*" matcher="regexp"/>
</dependencies></ivy-module>"""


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


def delta_jars(java: str, ivy_settings: str | None = None) -> list[Path]:
    """Resolved once a machine, with the Ivy that ships in Spark."""
    spark, delta = metadata.version("pyspark").rsplit(".", 1)[0], metadata.version("delta-spark")
    folder = machine.cache_folder() / "jars" / f"delta-{delta}-spark-{spark}"
    with FileLock(f"{folder}.lock"):
        if not folder.is_dir():
            log.info("Downloading Delta Lake %s, once for this machine", delta)
            with tempfile.TemporaryDirectory(dir=folder.parent) as name:
                scratch = Path(name)
                (scratch / "settings.xml").write_text(_SETTINGS)
                (scratch / "ivy.xml").write_text(_MODULE.format(spark=spark, delta=delta))
                _retrieve(java, scratch, Path(ivy_settings or scratch / "settings.xml").resolve())
                (scratch / "jars").rename(folder)
    return sorted(folder.glob("*.jar"))


def _retrieve(java: str, scratch: Path, settings: Path) -> None:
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
            "Delta's JARs could not be downloaded from Maven Central. Check the network, "
            "or name a mirror's settings as spark.jars.ivySettings under `spark` in runner.yml."
        )
