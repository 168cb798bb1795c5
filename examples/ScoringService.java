import static java.nio.charset.StandardCharsets.UTF_8;

import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import dev.torchlink.Module;
import dev.torchlink.Options;
import dev.torchlink.QueueFullException;
import dev.torchlink.Scope;
import dev.torchlink.Tensor;
import dev.torchlink.TorchException;
import dev.torchlink.TorchTimeoutException;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.Executors;
import java.util.function.Function;

/**
 * Serves a model that takes float32 [batch, n]. POST /score takes lines of comma-separated numbers,
 * and gives a line of scores for each. POST /reload swaps in what the model's file now holds. GET
 * /stats gives counts and latencies. The properties host, port, queue and timeout set it up.
 */
public final class ScoringService {
  private static final int MOST_BYTES = 1 << 20;
  private static final Options OPTIONS =
      new Options()
          .maxBatch(64)
          .maxQueue(Integer.getInteger("queue", 128))
          .timeout(Duration.ofMillis(Integer.getInteger("timeout", 1000)));

  private record Reply(int status, String text) {}

  private final Path file;
  private volatile Module model;
  private volatile List<double[]> lastScored;

  private ScoringService(Path file) throws IOException {
    this.file = file;
    model = Module.load(file, OPTIONS);
  }

  public static void main(String[] args) throws IOException {
    if (args.length != 1) {
      System.err.println("usage: ScoringService MODEL");
      System.exit(2);
    }
    System.setProperty("sun.net.httpserver.nodelay", "true");
    // These bound the threads, and how long a slow client holds one.
    System.setProperty("jdk.httpserver.maxConnections", "1024");
    System.setProperty("sun.net.httpserver.maxIdleConnections", "1024");
    System.setProperty("sun.net.httpserver.maxReqTime", "10");
    System.setProperty("sun.net.httpserver.maxRspTime", "60");
    ScoringService service = new ScoringService(Path.of(args[0]));
    String host = System.getProperty("host", "127.0.0.1");
    HttpServer server =
        HttpServer.create(new InetSocketAddress(host, Integer.getInteger("port", 8080)), 1024);
    server.createContext("/", service::handle);
    server.setExecutor(Executors.newCachedThreadPool());
    server.start();
    System.out.println("Listening on http://" + host + ":" + server.getAddress().getPort());
  }

  private void handle(HttpExchange exchange) throws IOException {
    try (exchange) {
      byte[] body = exchange.getRequestBody().readNBytes(MOST_BYTES + 1);
      Reply reply =
          answer(exchange.getRequestMethod() + " " + exchange.getRequestURI().getPath(), body);
      byte[] text = (reply.text() + "\n").getBytes(UTF_8);
      exchange.getResponseHeaders().set("Content-Type", "text/plain; charset=utf-8");
      exchange.getResponseHeaders().set("X-Content-Type-Options", "nosniff");
      exchange.sendResponseHeaders(reply.status(), text.length);
      exchange.getResponseBody().write(text);
    }
  }

  private Reply answer(String request, byte[] body) {
    if (body.length > MOST_BYTES) {
      return new Reply(413, "a request has at most " + MOST_BYTES + " bytes");
    }
    try {
      return switch (request) {
        case "POST /score" -> new Reply(200, score(parse(new String(body, UTF_8))));
        case "POST /reload" -> reload();
        case "GET /stats" -> new Reply(200, withModel(each -> each.stats().toString()));
        default -> new Reply(404, "expected POST /score, POST /reload or GET /stats");
      };
    } catch (IllegalArgumentException e) {
      return new Reply(400, e.getMessage());
    } catch (QueueFullException e) {
      return new Reply(503, e.getMessage());
    } catch (TorchTimeoutException e) {
      return new Reply(504, e.getMessage());
    } catch (TorchException e) {
      e.printStackTrace();
      return new Reply(500, "the model failed");
    }
  }

  private static List<double[]> parse(String text) {
    return text.replaceFirst("^\\uFEFF", "")
        .lines()
        .filter(line -> !line.isBlank())
        .map(line -> Arrays.stream(line.split(",", -1)).mapToDouble(Double::parseDouble).toArray())
        .toList();
  }

  @SuppressWarnings("try") // The scope closes the tensors without being named again.
  private String score(List<double[]> rows) {
    if (rows.isEmpty()) {
      throw new IllegalArgumentException("expected lines of comma-separated numbers, got none");
    }
    try (Scope scope = Scope.open()) {
      Tensor input = Tensor.from(rows);
      float[] scores = withModel(each -> each.forward(input)).toFloatArray();
      lastScored = rows;
      int width = scores.length / rows.size();
      StringBuilder text = new StringBuilder();
      for (int i = 0; i < scores.length; i++) {
        text.append(i == 0 ? "" : i % width == 0 ? "\n" : ",").append(scores[i]);
      }
      return text.toString();
    }
  }

  /** Calls that have begun outlast a close. One that came just too late goes to the new model. */
  private <T> T withModel(Function<Module, T> action) {
    while (true) {
      Module current = model;
      try {
        return action.apply(current);
      } catch (IllegalStateException closed) {
        if (current == model) {
          throw closed;
        }
      }
    }
  }

  @SuppressWarnings("try")
  private synchronized Reply reload() {
    try {
      Module spare = Module.load(file, OPTIONS);
      try (Scope scope = Scope.open()) {
        // The new model must take what the old one did.
        if (lastScored != null) {
          spare.forward(Tensor.from(lastScored));
        }
        Module old = model;
        model = spare;
        spare = old;
      } finally {
        spare.close();
      }
      return new Reply(200, model.toString());
    } catch (IOException | TorchException | IllegalArgumentException e) {
      return new Reply(500, "the old model stays: " + e.getMessage());
    }
  }
}
