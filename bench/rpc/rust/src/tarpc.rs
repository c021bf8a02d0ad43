//! tarpc, with bincode over TCP. It takes the arguments of ../../workload.h, for pipelined asks of
//! "sum" and "order".
//!
//! Each side has one core, so the runtime has one thread. BENCH_SETTING picks how the server runs a
//! request: "inline" on the connection's task, or "spawn" on a task of its own.

mod order;

use futures::StreamExt;
use order::{Order, Receipt};
use serde::{Serialize, de::DeserializeOwned};
use std::{
    env,
    net::Ipv4Addr,
    time::{Duration, Instant},
};
use tarpc::{
    client,
    context::{self, Context},
    serde_transport::{self, Transport},
    server::{self, Channel},
    tokio_serde::formats::Bincode,
    tokio_util::codec::{Framed, LengthDelimitedCodec},
};
use tokio::net::{TcpListener, TcpStream};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const ADDEND: i64 = 7;
const BUFFER_BYTES: usize = 64 * 1024;

/// More than any window, so that no queue makes a call wait.
const QUEUE: usize = 1 << 16;

#[tarpc::service]
trait Bench {
    async fn sum(a: i64, b: i64) -> i64;
    async fn place(entry: Order) -> Receipt;
}

#[derive(Clone)]
struct Service;

impl Bench for Service {
    async fn sum(self, _: Context, a: i64, b: i64) -> i64 {
        a + b
    }

    async fn place(self, _: Context, entry: Order) -> Receipt {
        entry.receipt()
    }
}

fn transport<In: DeserializeOwned, Out: Serialize>(
    socket: TcpStream,
) -> Transport<TcpStream, In, Out, Bincode<In, Out>> {
    socket.set_nodelay(true).unwrap();
    let mut framed = Framed::with_capacity(socket, LengthDelimitedCodec::new(), BUFFER_BYTES);
    framed.set_backpressure_boundary(BUFFER_BYTES);
    serde_transport::new(framed, Bincode::default())
}

async fn serve() {
    let spawns = env::var("BENCH_SETTING").is_ok_and(|setting| setting == "spawn");
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await.unwrap();
    println!("{}", listener.local_addr().unwrap().port());
    let (socket, _) = listener.accept().await.unwrap();
    let config = server::Config {
        pending_response_buffer: QUEUE,
    };
    let requests = config.channel(transport(socket)).execute(Service.serve());
    let mut requests = std::pin::pin!(requests);
    while let Some(request) = requests.next().await {
        if spawns {
            tokio::spawn(request);
        } else {
            request.await;
        }
    }
}

/// Asks one call after another: numbers `first`, `first + stride`, and so on. Gives how many.
async fn keep_asking(to: BenchClient, orders: bool, first: i64, stride: i64, end: Instant) -> i64 {
    // One context serves every call, which spares each a clock read.
    let mut context = context::current();
    context.deadline = end + Duration::from_secs(10);
    let mut count = 0;
    while count % 4 != 0 || Instant::now() < end {
        let n = first + count * stride;
        if orders {
            let receipt = to.place(context, Order::numbered(n)).await;
            receipt.unwrap().check(n);
        } else {
            assert_eq!(to.sum(context, n, ADDEND).await.unwrap(), n + ADDEND);
        }
        count += 1;
    }
    count
}

async fn drive(port: u16, orders: bool, seconds: f64, window: i64) {
    let socket = TcpStream::connect((Ipv4Addr::LOCALHOST, port)).await;
    let mut config = client::Config::default();
    config.max_in_flight_requests = QUEUE;
    config.pending_request_buffer = QUEUE;
    let to = BenchClient::new(config, transport(socket.unwrap())).spawn();

    let start = Instant::now();
    let end = start + Duration::from_secs_f64(seconds);
    let lanes: Vec<_> = (0..window)
        .map(|lane| tokio::spawn(keep_asking(to.clone(), orders, lane, window, end)))
        .collect();
    let mut count = 0;
    for lane in lanes {
        count += lane.await.unwrap();
    }
    println!("{}", count as f64 / start.elapsed().as_secs_f64());
}

fn main() {
    let arguments: Vec<String> = env::args().skip(1).collect();
    let mut builder = tokio::runtime::Builder::new_current_thread();
    let runtime = builder.enable_all().event_interval(1024).build().unwrap();
    let task = match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["server"] => runtime.spawn(serve()),
        [
            "client",
            port,
            workload @ ("sum" | "order"),
            "ask",
            seconds,
            window,
        ] => runtime.spawn(drive(
            port.parse().unwrap(),
            workload == "order",
            seconds.parse().unwrap(),
            window.parse().unwrap(),
        )),
        _ => panic!("the arguments; see workload.h"),
    };
    runtime.block_on(task).unwrap();
}
