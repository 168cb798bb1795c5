import ai.djl.huggingface.tokenizers.HuggingFaceTokenizer;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.util.Map;

/** Opens Hugging Face's tokenizer, through DJL, with no use of the network. */
final class OfflineTokenizer {
  private OfflineTokenizer() {}

  static HuggingFaceTokenizer open(byte[] json) throws IOException {
    // By default DJL contacts a cloud metadata address, and may download libraries.
    System.setProperty("OPT_OUT_TRACKING", "true");
    System.setProperty("ai.djl.offline", "true");
    System.setProperty("RUST_FLAVOR", "cpu");
    Map<String, String> settings =
        Map.of("padding", "true", "truncation", "true", "maxLength", "256");
    return HuggingFaceTokenizer.newInstance(new ByteArrayInputStream(json), settings);
  }
}
