import ai.djl.huggingface.tokenizers.Encoding;
import ai.djl.huggingface.tokenizers.HuggingFaceTokenizer;
import dev.torchlink.Module;
import dev.torchlink.Scope;
import dev.torchlink.Tensor;
import dev.torchlink.TorchException;
import java.io.IOException;
import java.nio.charset.CharacterCodingException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.NoSuchElementException;
import java.util.stream.IntStream;

/**
 * Prints the five lines of a text file that are nearest in meaning to a query, with the model from
 * export_minilm.py.
 */
public final class Search {
  private static final int BATCH = 32;

  private record Hit(int index, float score) {}

  public static void main(String[] args) {
    if (args.length != 3) {
      System.err.println("usage: Search MODEL FILE QUERY");
      System.exit(2);
    }
    try (Module model = Module.load(Path.of(args[0]));
        HuggingFaceTokenizer tokenizer = OfflineTokenizer.open(model.extraFile("tokenizer.json"))) {
      String text = Files.readString(Path.of(args[1])).replaceFirst("^\\uFEFF", "");
      search(model, tokenizer, text.lines().toList(), args[2]);
    } catch (CharacterCodingException e) {
      System.err.println("error: " + args[1] + " is not UTF-8 text");
      System.exit(1);
    } catch (IOException | TorchException | NoSuchElementException e) {
      System.err.println("error: " + e);
      System.exit(1);
    }
  }

  @SuppressWarnings("try") // The scope closes the tensors without being named again.
  private static void search(
      Module model, HuggingFaceTokenizer tokenizer, List<String> lines, String query) {
    // Lines of like length need little padding.
    List<Integer> order =
        IntStream.range(0, lines.size())
            .filter(i -> !lines.get(i).isBlank())
            .boxed()
            .sorted(Comparator.comparingInt(i -> lines.get(i).length()))
            .toList();
    List<Hit> hits = new ArrayList<>();
    try (Tensor wanted = embed(model, tokenizer, List.of(query))) {
      for (int start = 0; start < order.size(); start += BATCH) {
        List<Integer> batch = order.subList(start, Math.min(start + BATCH, order.size()));
        try (Scope scope = Scope.open()) {
          Tensor found = embed(model, tokenizer, batch.stream().map(lines::get).toList());
          float[] cosines = found.matmul(wanted.select(0, 0)).toFloatArray();
          for (int i = 0; i < cosines.length; i++) {
            hits.add(new Hit(batch.get(i), cosines[i]));
          }
        }
      }
    }
    hits.sort(Comparator.comparing(Hit::score).reversed().thenComparing(Hit::index));
    for (Hit hit : hits.subList(0, Math.min(5, hits.size()))) {
      String line = lines.get(hit.index()).strip();
      System.out.printf(Locale.ROOT, "%.4f  %d: %s%n", hit.score(), hit.index() + 1, line);
    }
  }

  private static Tensor embed(Module model, HuggingFaceTokenizer tokenizer, List<String> texts) {
    List<Encoding> tokens = Arrays.asList(tokenizer.batchEncode(texts));
    try (Tensor ids = Tensor.from(tokens.stream().map(Encoding::getIds).toList());
        Tensor mask = Tensor.from(tokens.stream().map(Encoding::getAttentionMask).toList())) {
      return model.forward(ids, mask);
    }
  }
}
