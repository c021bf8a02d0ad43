package bench;

import java.io.PrintStream;
import java.net.InetSocketAddress;
import java.net.SocketException;
import java.net.StandardProtocolFamily;
import java.nio.channels.ServerSocketChannel;
import java.util.List;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.BiFunction;
import java.util.function.Function;
import org.nustaq.kontraktor.Actor;
import org.nustaq.kontraktor.Actors;
import org.nustaq.kontraktor.IPromise;
import org.nustaq.kontraktor.Promise;
import org.nustaq.kontraktor.annotations.CallerSideMethod;
import org.nustaq.kontraktor.impl.BackOffStrategy;
import org.nustaq.kontraktor.remoting.base.ActorClient;
import org.nustaq.kontraktor.remoting.base.ActorServer;
import org.nustaq.kontraktor.remoting.base.ConnectionRegistry;
import org.nustaq.kontraktor.remoting.base.ObjectSink;
import org.nustaq.kontraktor.remoting.base.ObjectSocket;
import org.nustaq.kontraktor.remoting.base.RemoteRefPolling;
import org.nustaq.kontraktor.remoting.encoding.Coding;
import org.nustaq.kontraktor.remoting.encoding.RemoteCallEntry;
import org.nustaq.kontraktor.remoting.encoding.SerializerType;
import org.nustaq.kontraktor.remoting.tcp.TCPClientConnector;
import org.nustaq.kontraktor.util.Log;
import org.nustaq.net.TCPObjectSocket;
import org.nustaq.serialization.FSTConfiguration;

/**
 * Kontraktor. It takes the arguments of ../workload.h, for pipelined asks of "sum" and "order".
 *
 * The client first asks for BENCH_WARM_UP seconds, which are not timed, so that the JIT compiler
 * has finished on both sides. UnsafeBinary is the quickest of its serializers.
 */
public final class Main {
    private static final long ADDEND = 7;
    private static final PrintStream FIGURES = System.out;
    private static final Coding CODING = new Coding(SerializerType.UnsafeBinary);
    private static final AtomicLong ANSWERED = new AtomicLong();

    public static class Service extends Actor<Service> {
        public IPromise<Long> sum(long a, long b) {
            return new Promise<>(a + b);
        }

        public IPromise<Order.Receipt> place(Order entry) {
            return new Promise<>(entry.receipt());
        }

        /**
         * The default check of a remote call looks for annotations by reflection, and throws
         * exceptions each time. This one goes by name.
         */
        @Override
        @CallerSideMethod
        public boolean __dispatchRemoteCall(ObjectSocket socket, RemoteCallEntry call,
                ConnectionRegistry registry, List<IPromise> futures, Object authentication,
                BiFunction<Actor, String, Boolean> defaultCheck, long delay) {
            return super.__dispatchRemoteCall(socket, call, registry, futures, authentication,
                (actor, method) -> method.equals("sum") || method.equals("place"), delay);
        }
    }

    public static class Client extends Actor<Client> {
        private Service server;
        private boolean orders;
        private long sent;

        public void start(int port, boolean orders, int window) {
            this.orders = orders;
            new ActorClient<>(connectorTo(port), Service.class, CODING).connect()
                .then((remote, error) -> {
                    check(error == null, error);
                    server = remote;
                    while (sent < window)
                        askNext();
                });
        }

        private void askNext() {
            long n = sent++;
            if (orders)
                server.place(new Order(n)).then(
                    (receipt, error) -> goOn(error == null && Order.isRight(receipt, n)));
            else
                server.sum(n, ADDEND).then(
                    (sum, error) -> goOn(error == null && sum == n + ADDEND));
        }

        private void goOn(boolean isRight) {
            check(isRight, "an answer");
            ANSWERED.lazySet(ANSWERED.get() + 1);
            askNext();
        }
    }

    private static void check(boolean holds, Object what) {
        if (holds)
            return;
        System.err.println("check failed: " + what);
        Runtime.getRuntime().halt(1);
    }

    /** Registered classes travel as numbers, and no time goes on looking for shared objects. */
    static Function<ObjectSocket, ObjectSink> tuned(Function<ObjectSocket, ObjectSink> factory) {
        return socket -> {
            ObjectSink sink = factory.apply(socket);
            FSTConfiguration configuration = socket.getConf();
            configuration.registerClass(Order.class, Order.Priority.class, Order.Line.class,
                Order.Line[].class, Order.Receipt.class);
            configuration.setShareReferences(false);
            return sink;
        };
    }

    private static TCPClientConnector connectorTo(int port) {
        return new TCPClientConnector(port, "127.0.0.1", null) {
            @Override
            public IPromise connect(Function<ObjectSocket, ObjectSink> factory) throws Exception {
                return super.connect(socket -> {
                    try {
                        ((TCPObjectSocket) socket).getSocket().setTcpNoDelay(true);
                    } catch (SocketException error) {
                        check(false, error);
                    }
                    return tuned(factory).apply(socket);
                });
            }
        };
    }

    private static void serve() throws Exception {
        Service service = Actors.AsActor(Service.class);
        ServerSocketChannel listener = ServerSocketChannel.open(StandardProtocolFamily.INET);
        listener.bind(new InetSocketAddress("127.0.0.1", 0));
        ActorServer server =
            new ActorServer(new LoopbackConnector(listener.socket()), service, CODING);
        FIGURES.println(listener.socket().getLocalPort());
        service.execute(() -> {
            try {
                server.start();
            } catch (Exception error) {
                check(false, error);
            }
        });
    }

    private static double rateOver(String seconds) throws InterruptedException {
        long first = ANSWERED.get();
        long start = System.nanoTime();
        Thread.sleep((long) (Double.parseDouble(seconds) * 1000));
        return (ANSWERED.get() - first) * 1e9 / (System.nanoTime() - start);
    }

    public static void main(String[] arguments) throws Exception {
        System.setOut(System.err);
        Log.setLevel(Log.ERROR);
        // By default, an idle actor and an idle connection each sleep for 20 ms.
        BackOffStrategy.SLEEP_NANOS = 100_000;
        RemoteRefPolling.EMPTY_Q_BACKOFF_WAIT_MILLIS = 1;
        RemoteRefPolling.NONE_CONNETCED_WAIT_MILLIS = 1;
        if (arguments.length == 1) {
            serve();
            return;
        }
        check(arguments.length == 6 && arguments[2].matches("sum|order")
            && arguments[3].equals("ask"), "the arguments; see workload.h");
        Client client = Actors.AsActor(Client.class);
        client.start(Integer.parseInt(arguments[1]), arguments[2].equals("order"),
            Integer.parseInt(arguments[5]));
        rateOver(System.getenv("BENCH_WARM_UP"));
        double rate = rateOver(arguments[4]);
        check(rate > 0, "progress");
        FIGURES.println(rate);
        Runtime.getRuntime().halt(0);
    }
}
