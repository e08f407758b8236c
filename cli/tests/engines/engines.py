"""Other people's Parquet readers behind one interface. Each imports its library when it is opened."""

import datetime
import operator
import os
import tempfile
from abc import ABC, abstractmethod
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa

OPERATORS: dict[str, Callable[[Any, Any], Any]] = {"=": operator.eq, "<": operator.lt, ">": operator.gt}


class Filter(NamedTuple):
    column: str
    operator: str
    value: Any

    def sql(self) -> str:
        match self.value:
            case datetime.datetime():
                literal = f"CAST('{self.value.isoformat()}' AS TIMESTAMP)"
            case str():
                literal = f"'{self.value}'"
            case float():
                literal = f"CAST({self.value} AS DOUBLE)"
            case _:
                literal = str(self.value)
        return f"t.{self.column} {self.operator} {literal}"


class Engine(ABC):
    #: The files that it is known not to read, which the docs say.
    unread: tuple[str, ...] = ()

    def __init__(self, path: Path) -> None:
        self.path = path

    def unread_columns(self) -> tuple[str, ...]:
        """The columns of this file that it is known not to read exactly, which the docs say."""
        return ()

    @abstractmethod
    def table(self) -> pa.Table:
        """Every row."""

    @abstractmethod
    def ids(self, where: Filter) -> Any:
        """A list of the `id` of each row that passes, from a scan that may skip what the file's indexes rule out."""

    def greatest(self, column: str) -> Any:
        """A column's maximum, which some engines take from the footer."""
        import pyarrow.compute as pc

        return pc.max(self.table()[column].cast(pa.string())).as_py()


class Pyarrow(Engine):
    # It can't filter string views.
    unread = ("views",)

    def table(self) -> pa.Table:
        import pyarrow.parquet as pq

        table = pq.read_table(self.path)
        table.validate(full=True)
        return table

    def ids(self, where: Filter) -> Any:
        import pyarrow.parquet as pq

        value = pa.scalar(where.value, pa.uint64()) if where.column == "hash" else where.value
        return pq.read_table(self.path, columns=["id"], filters=[where._replace(value=value)])["id"].to_pylist()


class Polars(Engine):
    def table(self) -> pa.Table:
        import polars

        return polars.read_parquet(self.path).to_arrow()

    def ids(self, where: Filter) -> Any:
        import polars

        test = OPERATORS[where.operator](polars.col(where.column), where.value)
        return polars.scan_parquet(self.path).filter(test).select("id").collect()["id"].to_list()


class Sql(Engine):
    @abstractmethod
    def query(self, text: str) -> pa.Table:
        """The result of a query on the table `t`."""

    def table(self) -> pa.Table:
        return self.query("SELECT * FROM t")

    def ids(self, where: Filter) -> Any:
        return self.query(f"SELECT id FROM t WHERE {where.sql()}")["id"].to_pylist()

    def greatest(self, column: str) -> Any:
        return self.query(f"SELECT max({column}) AS greatest FROM t")["greatest"][0].as_py()


class Duckdb(Sql):
    def query(self, text: str) -> pa.Table:
        import duckdb

        with duckdb.connect() as session:
            session.execute("SET TimeZone = 'UTC'")
            session.read_parquet(str(self.path)).create_view("t")
            return pa.table(session.sql(text).arrow())


class Datafusion(Sql):
    def query(self, text: str) -> pa.Table:
        import datafusion

        config = datafusion.SessionConfig().set("datafusion.execution.collect_statistics", "true")
        session = datafusion.SessionContext(config)
        session.register_parquet("t", str(self.path))
        return pa.Table.from_batches(session.sql(text).collect())


class Spark(Sql):
    unread = ("deltas",)

    def __init__(self, path: Path) -> None:
        os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
        from pyspark.sql import SparkSession

        super().__init__(path)
        # None of these changes how a file is read.
        settings: dict[str, Any] = {
            "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1",
            "spark.ui.enabled": "false",
            "spark.ui.showConsoleProgress": "false",
            "spark.sql.session.timeZone": "UTC",
            "spark.sql.parquet.outputTimestampType": "TIMESTAMP_MICROS",
            "spark.sql.parquet.datetimeRebaseModeInWrite": "CORRECTED",
        }
        self.session = SparkSession.builder.master("local[1]").config(map=settings).getOrCreate()
        self.session.sparkContext.setLogLevel("OFF")
        self.session.read.parquet(str(path)).createOrReplaceTempView("t")

    def query(self, text: str) -> pa.Table:
        import pyarrow.parquet as pq

        with tempfile.TemporaryDirectory() as folder:
            self.session.sql(text).write.parquet(folder, mode="overwrite")
            return pq.read_table(folder)


class Fastparquet(Engine):
    unread = ("deltas",)

    def unread_columns(self) -> tuple[str, ...]:
        # It has no structs, and reads a decimal as a float.
        return ("items", "late", "hash") if self.path.stem == "lakehouse" else ("items", "late")

    def table(self) -> pa.Table:
        import fastparquet

        file = fastparquet.ParquetFile(str(self.path))
        frame = file.to_pandas([name for name in file.columns if not name.startswith(self.unread_columns())])
        if "labels" in frame:
            frame["labels"] = [[{"key": k, "value": v} for k, v in labels.items()] for labels in frame["labels"]]
        floats = [name for name in frame if frame[name].dtype.kind == "f"]
        return pa.table({name: pa.array(frame[name], from_pandas=name not in floats) for name in frame})

    def ids(self, where: Filter) -> Any:
        import fastparquet

        if isinstance(where.value, datetime.datetime):
            # It gives instants in UTC, without their zone.
            where = where._replace(value=where.value.replace(tzinfo=None))
        frame = fastparquet.ParquetFile(str(self.path)).to_pandas(list({"id", where.column}), filters=[where])
        return frame["id"][OPERATORS[where.operator](frame[where.column], where.value)].tolist()


class Pyiceberg(Engine):
    # Iceberg has no unsigned integers and no durations, and pyiceberg filters with pyarrow.
    unread = ("default", "dictionaries", "deltas", "views")

    def __init__(self, path: Path) -> None:
        import pyarrow.parquet as pq
        from pyiceberg.catalog.sql import SqlCatalog

        super().__init__(path)
        folder = tempfile.mkdtemp(dir=path.parent)
        catalog = SqlCatalog("local", uri=f"sqlite:///{folder}/catalog", warehouse=f"file://{folder}")
        catalog.create_namespace("tests")
        self.iceberg = catalog.create_table("tests.every", pq.read_schema(path))
        self.iceberg.add_files([path.as_uri()])

    def table(self) -> pa.Table:
        return self.iceberg.scan().to_arrow()

    def ids(self, where: Filter) -> Any:
        from pyiceberg.expressions import EqualTo, GreaterThan, LessThan

        test = {"=": EqualTo, "<": LessThan, ">": GreaterThan}[where.operator](where.column, where.value)
        return self.iceberg.scan(test, selected_fields=("id",)).to_arrow()["id"].to_pylist()


#: By the name of each one's package.
ENGINES: dict[str, type[Engine]] = {
    "datafusion": Datafusion,
    "duckdb": Duckdb,
    "fastparquet": Fastparquet,
    "polars": Polars,
    "pyarrow": Pyarrow,
    "pyiceberg": Pyiceberg,
    "pyspark": Spark,
}
