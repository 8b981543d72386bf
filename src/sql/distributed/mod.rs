//! Running a plan on Apache Ballista, and starting Ballista's own servers with our functions.
//!
//! The client plans against its catalog, so a scan carries everything it needs: files, rows and run fields. That
//! one node is all that we encode. Functions travel by name.

pub mod dealt;

use std::net::ToSocketAddrs;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use arrow::ipc::reader::StreamReader;
use arrow::ipc::writer::StreamWriter;
use ballista_core::config::BallistaConfig;
use ballista_core::execution_plans::execute_physical_plan;
use ballista_core::extension::SessionConfigExt;
use ballista_core::registry::BallistaFunctionRegistry;
use ballista_core::serde::BallistaPhysicalExtensionCodec;
use ballista_executor::executor_process::{ExecutorProcessConfig, start_executor_process};
use ballista_scheduler::cluster::BallistaCluster;
use ballista_scheduler::config::SchedulerConfig;
use ballista_scheduler::scheduler_process::start_server;
use datafusion::common::Result as EngineResult;
use datafusion::execution::{SendableRecordBatchStream, SessionState, SessionStateBuilder, TaskContext};
use datafusion::physical_plan::ExecutionPlan;
use datafusion::prelude::SessionConfig;
use datafusion_proto::physical_plan::{PhysicalExtensionCodec, PhysicalProtoConverterExtension};
use datafusion_proto::protobuf::PhysicalPlanNode;
use serde::{Deserialize, Serialize};

use self::dealt::DealtScan;
use super::engine::{Engine, with_functions};
use super::errors::{from_engine, to_engine};
use super::scan::work::{Scan, Work};
use crate::disk::access::{Access, random_name};
use crate::disk::place::Place;
use crate::error::{Error, ErrorKind, Result};

/// Starts an encoded scan. Ballista's own nodes are protobuf, which never starts with a zero.
const MARK: &[u8] = concat!("\0passk ", env!("CARGO_PKG_VERSION"), "\0").as_bytes();

/// A scan of many runs lists them all.
const MESSAGE_BYTES: u32 = 256 << 20;

/// A scan as it travels.
#[derive(Deserialize, Serialize)]
struct Shipped<W> {
    place: PathBuf,
    /// Two Arrow streams: the scan's schema, and its constants.
    schema: Vec<u8>,
    constants: Vec<u8>,
    work: W,
}

/// Encodes our scans, and leaves every other node to Ballista.
#[derive(Debug, Default)]
struct Codec {
    access: Access,
    ballista: BallistaPhysicalExtensionCodec,
}

fn failed(error: impl std::fmt::Display) -> Error {
    Error::new(ErrorKind::Io, format!("the cluster failed: {error}"))
}

fn to_stream(rows: &arrow::array::RecordBatch) -> Result<Vec<u8>> {
    let mut writer = StreamWriter::try_new(Vec::new(), rows.schema_ref())?;
    writer.write(rows)?;
    Ok(writer.into_inner()?)
}

fn from_stream(bytes: &[u8]) -> Result<arrow::array::RecordBatch> {
    Ok(StreamReader::try_new(bytes, None)?.next().ok_or_else(|| failed("a scan arrived cut off"))??)
}

impl Codec {
    fn encode(scan: &Scan, out: &mut Vec<u8>) -> Result<()> {
        let schema = to_stream(&arrow::array::RecordBatch::new_empty(scan.schema.clone()))?;
        out.extend(MARK);
        let shipped =
            Shipped { place: scan.place.path(""), schema, constants: to_stream(&scan.constants)?, work: &scan.work };
        serde_json::to_writer(out, &shipped).map_err(failed)
    }

    fn decode(&self, bytes: &[u8]) -> Result<Scan> {
        let json = bytes
            .strip_prefix(MARK)
            .ok_or_else(|| failed("the client and the servers are different versions of passk"))?;
        let Shipped::<Work> { place, schema, constants, work } = serde_json::from_slice(json).map_err(failed)?;
        Ok(Scan {
            place: Place::at(&place, self.access)?,
            schema: from_stream(&schema)?.schema(),
            constants: from_stream(&constants)?,
            work,
        })
    }
}

impl PhysicalExtensionCodec for Codec {
    fn try_decode(
        &self,
        bytes: &[u8],
        inputs: &[Arc<dyn ExecutionPlan>],
        context: &TaskContext,
        converter: &dyn PhysicalProtoConverterExtension,
    ) -> EngineResult<Arc<dyn ExecutionPlan>> {
        match (bytes.first(), inputs) {
            (Some(0), [numbers]) => {
                Ok(DealtScan::over(Arc::new(self.decode(bytes).map_err(to_engine)?), numbers.clone()))
            }
            _ => self.ballista.try_decode(bytes, inputs, context, converter),
        }
    }

    fn try_encode(
        &self,
        node: Arc<dyn ExecutionPlan>,
        out: &mut Vec<u8>,
        converter: &dyn PhysicalProtoConverterExtension,
    ) -> EngineResult<()> {
        match node.downcast_ref::<DealtScan>() {
            Some(exec) => Self::encode(&exec.scan, out).map_err(to_engine),
            None => self.ballista.try_encode(node, out, converter),
        }
    }
}

fn settings() -> SessionConfig {
    SessionConfig::new_with_ballista()
        .with_ballista_grpc_client_max_message_size(MESSAGE_BYTES as usize)
        .with_ballista_adaptive_query_planner(false)
}

fn state(config: SessionConfig) -> SessionState {
    with_functions(SessionStateBuilder::new(), &Arc::default()).with_config(config).build()
}

/// Runs a plan on the scheduler at `url`.
pub async fn run(url: &str, plan: Arc<dyn ExecutionPlan>) -> Result<SendableRecordBatchStream> {
    let url = if url.contains("://") { url.replace("df://", "http://") } else { format!("http://{url}") };
    let plan = dealt::prepare(plan).map_err(from_engine)?;
    let config = settings();
    let ballista: BallistaConfig = config.ballista_config();
    let started = execute_physical_plan::<PhysicalPlanNode>(
        url.clone(),
        &ballista,
        plan,
        &Codec::default(),
        random_name(),
        config,
    )
    .await;
    started.map_err(|error| {
        failed(error.message())
            .with_hint(format!("check that a scheduler is at {url}, with executors that can read the store's data"))
    })
}

/// Runs a scheduler until the process is stopped.
pub fn scheduler(engine: &Engine, host: &str, port: u16, executor_timeout: Duration) -> Result<()> {
    let address =
        (host, port).to_socket_addrs()?.next().ok_or_else(|| Error::input("the address to bind is unknown"))?;
    let config = SchedulerConfig {
        bind_host: host.into(),
        external_host: host.into(),
        bind_port: port,
        executor_timeout_seconds: executor_timeout.as_secs(),
        expire_dead_executor_interval_seconds: 1,
        grpc_server_max_decoding_message_size: MESSAGE_BYTES,
        grpc_server_max_encoding_message_size: MESSAGE_BYTES,
        grpc_client_max_message_size: MESSAGE_BYTES,
        override_config_producer: Some(Arc::new(settings)),
        override_session_builder: Some(Arc::new(|config| Ok(state(config)))),
        // A scheduler passes scans on and never reads them, so it needs no key and asks nobody for one.
        override_physical_codec: Some(Arc::new(Codec {
            access: Access { instance_credentials: true },
            ..Codec::default()
        })),
        ..SchedulerConfig::default()
    };
    engine.wait(async move {
        let cluster = BallistaCluster::new_from_config(&config).await.map_err(failed)?;
        start_server(cluster, address, Arc::new(config)).await.map_err(failed)
    })
}

/// Where an executor listens and whom it serves.
pub struct Executor {
    pub host: String,
    pub advertise: Option<String>,
    pub port: u16,
    pub control_port: u16,
    pub scheduler: String,
    pub work_folder: Option<PathBuf>,
    pub memory_limit: Option<u64>,
    pub access: Access,
}

/// Runs an executor until the process is stopped.
pub fn executor(engine: &Engine, executor: Executor) -> Result<()> {
    let address =
        executor.scheduler.rsplit("://").next().and_then(|address| address.trim_end_matches('/').rsplit_once(':'));
    let address = address.and_then(|(host, port)| Some((host.to_owned(), port.parse().ok()?)));
    let (scheduler_host, scheduler_port) =
        address.ok_or_else(|| Error::input("the scheduler's address is HOST:PORT"))?;
    let config = ExecutorProcessConfig {
        external_host: Some(executor.advertise.unwrap_or(executor.host.clone())),
        bind_host: executor.host,
        port: executor.port,
        grpc_port: executor.control_port,
        scheduler_host,
        scheduler_port,
        scheduler_connect_timeout_seconds: 30,
        executor_heartbeat_interval_seconds: 2,
        vcores: engine.threads(),
        work_dir: executor.work_folder.map(|folder| folder.to_string_lossy().into()),
        memory_pool_size: executor.memory_limit,
        grpc_max_decoding_message_size: MESSAGE_BYTES,
        grpc_max_encoding_message_size: MESSAGE_BYTES,
        override_config_producer: Some(Arc::new(settings)),
        override_function_registry: Some(Arc::new(BallistaFunctionRegistry::from(&state(settings())))),
        override_physical_codec: Some(Arc::new(Codec { access: executor.access, ..Codec::default() })),
        ..ExecutorProcessConfig::default()
    };
    engine.wait(async move { start_executor_process(Arc::new(config)).await.map_err(failed) })
}
