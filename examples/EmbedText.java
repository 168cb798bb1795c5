import static org.apache.spark.sql.functions.array_repeat;
import static org.apache.spark.sql.functions.col;
import static org.apache.spark.sql.functions.lit;
import static org.apache.spark.sql.functions.size;
import static org.apache.spark.sql.functions.udf;

import ai.djl.huggingface.tokenizers.HuggingFaceTokenizer;
import dev.torchlink.Module;
import dev.torchlink.spark.TorchTransformer;
import java.io.IOException;
import java.nio.file.Path;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.api.java.UDF1;
import org.apache.spark.sql.types.DataTypes;

/**
 * A Spark job that copies Parquet files and adds the column "embedding" for a column of text, with
 * the model from export_minilm.py. A null text gets a null embedding.
 */
public final class EmbedText {
  private static final String IDS = "torchlink_ids";
  private static final String MASK = "torchlink_mask";

  private static HuggingFaceTokenizer tokenizer;

  public static void main(String[] args) throws IOException {
    if (args.length != 4) {
      System.err.println("usage: EmbedText MODEL INPUT COLUMN OUTPUT");
      System.exit(2);
    }
    byte[] json;
    try (Module model = Module.load(Path.of(args[0]))) {
      json = model.extraFile("tokenizer.json");
    }
    UDF1<String, long[]> tokenize =
        text -> text == null ? null : tokenizer(json).encode(text).getIds();
    Column ids =
        udf(tokenize, DataTypes.createArrayType(DataTypes.LongType, false))
            .asNondeterministic()
            .apply(col(args[2]));

    // Rows of one length share a batch, so they are brought together.
    Dataset<Row> tokens =
        SparkSession.builder()
            .getOrCreate()
            .read()
            .parquet(args[1])
            .withColumn(IDS, ids)
            .sortWithinPartitions(size(col(IDS)))
            .withColumn(MASK, array_repeat(lit(1L), size(col(IDS))));
    new TorchTransformer()
        .setModel(Path.of(args[0]))
        .setInputCols(IDS, MASK)
        .setOutputCols("embedding")
        .setKeepInvalid(true)
        .transform(tokens)
        .drop(IDS, MASK)
        .write()
        .parquet(args[3]);
  }

  /** Each executor opens one. */
  private static synchronized HuggingFaceTokenizer tokenizer(byte[] json) throws IOException {
    if (tokenizer == null) {
      tokenizer = OfflineTokenizer.open(json);
    }
    return tokenizer;
  }
}
