package bench;

import java.io.IOException;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.ArrayList;
import java.util.function.Function;
import org.nustaq.kontraktor.Actor;
import org.nustaq.kontraktor.IPromise;
import org.nustaq.kontraktor.Promise;
import org.nustaq.kontraktor.remoting.base.ActorServerConnector;
import org.nustaq.kontraktor.remoting.base.ObjectSink;
import org.nustaq.kontraktor.remoting.base.ObjectSocket;
import org.nustaq.net.TCPObjectSocket;

/**
 * Serves one client with blocking reads, as Kontraktor's TCPServerConnector does. That one binds
 * every address and has no option for it; this one is given its socket. Its NIO server is
 * slower.
 */
final class LoopbackConnector implements ActorServerConnector {
    /** Sends replies in batches, as Kontraktor's client sends calls. */
    private static final class Connection extends TCPObjectSocket implements ObjectSocket {
        private final ArrayList<Object> batch = new ArrayList<>();

        Connection(Socket socket) throws IOException {
            super(socket, null);
            socket.setTcpNoDelay(true);
        }

        @Override
        public void writeObject(Object reply) {
            batch.add(reply);
        }

        @Override
        public void flush() throws IOException {
            if (batch.isEmpty())
                return;
            batch.add(0); // a batch ends with its sequence number, which TCP does not need
            try {
                super.writeObject(batch.toArray());
            } catch (Exception error) {
                throw new IOException(error);
            }
            batch.clear();
            super.flush();
        }

        @Override
        public int getId() {
            return 1;
        }

        @Override
        public String getConnectionIdentifier() {
            return "client";
        }
    }

    private final ServerSocket listener;

    LoopbackConnector(ServerSocket listener) {
        this.listener = listener;
    }

    @Override
    public void connect(Actor facade, Function<ObjectSocket, ObjectSink> factory)
            throws IOException {
        Connection connection = new Connection(listener.accept());
        ObjectSink sink = Main.tuned(factory).apply(connection);
        new Thread(() -> {
            try {
                while (true)
                    sink.receiveObject(connection.readObject(), null, null);
            } catch (Exception error) {
                Runtime.getRuntime().halt(0); // the client has gone, or will find no progress
            }
        }).start();
    }

    @Override
    public IPromise closeServer() {
        return new Promise<>(null);
    }
}
