package dev.torchlink.spark;

import dev.torchlink.Module;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.apache.spark.TaskContext;
import org.apache.spark.api.java.function.MapPartitionsFunction;
import org.apache.spark.broadcast.Broadcast;
import org.apache.spark.ml.Transformer;
import org.apache.spark.ml.param.BooleanParam;
import org.apache.spark.ml.param.IntParam;
import org.apache.spark.ml.param.ParamMap;
import org.apache.spark.ml.param.ParamValidators;
import org.apache.spark.ml.param.StringArrayParam;
import org.apache.spark.ml.util.DefaultParamsReader;
import org.apache.spark.ml.util.DefaultParamsWriter;
import org.apache.spark.ml.util.Identifiable;
import org.apache.spark.ml.util.MLReader;
import org.apache.spark.ml.util.MLWritable;
import org.apache.spark.ml.util.MLWriter;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Encoders;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.functions;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;

/**
 * Applies a PyTorch model to columns of numbers, arrays or ML vectors, in batches, and appends a
 * column for each tensor of its result. A saved transformer holds its model.
 */
public final class TorchTransformer extends Transformer implements MLWritable {
  private static final long serialVersionUID = 1;

  private final String uid;
  private ModelFile model;

  /** Makes a transformer that has no model yet. */
  public TorchTransformer() {
    this(Identifiable.randomUID("torchlink"));
  }

  /** Makes a transformer with this identifier, as Spark does to load one. */
  public TorchTransformer(String uid) {
    this.uid = uid;
    for (StringArrayParam list : List.of(inputCols(), outputCols(), inputTypes(), outputTypes())) {
      setDefault(list, new String[0]);
    }
    setDefault(batchSize(), 128);
    setDefault(keepInvalid(), false);
  }

  /** Reads the model from a file on the driver, now. */
  public TorchTransformer setModel(Path file) throws IOException {
    model = new ModelFile(Files.readAllBytes(file));
    return this;
  }

  /** Copies the model from the bytes of its file. */
  public TorchTransformer setModel(byte[] bytes) {
    model = new ModelFile(bytes.clone());
    return this;
  }

  public StringArrayParam inputCols() {
    return new StringArrayParam(this, "inputCols", "a column for each tensor that the model takes");
  }

  public String[] getInputCols() {
    return getOrDefault(inputCols());
  }

  /** Names a column for each tensor that the model takes. The default is the inputs' own names. */
  public TorchTransformer setInputCols(String... columns) {
    return (TorchTransformer) set(inputCols(), columns);
  }

  public StringArrayParam outputCols() {
    return new StringArrayParam(this, "outputCols", "a column for each tensor of the result");
  }

  public String[] getOutputCols() {
    return getOrDefault(outputCols());
  }

  /**
   * Names a column for each tensor of the result; an empty name leaves one out. The default is the
   * result's own keys, or else "prediction", or "prediction_0" and so on for several.
   */
  public TorchTransformer setOutputCols(String... columns) {
    return (TorchTransformer) set(outputCols(), columns);
  }

  public StringArrayParam inputTypes() {
    return new StringArrayParam(this, "inputTypes", "the inputs' dtypes and shapes");
  }

  /** Declares each input, such as "float32[batch, 64]", for a file that records no shapes. */
  public TorchTransformer setInputTypes(String... types) {
    return (TorchTransformer) set(inputTypes(), types);
  }

  public StringArrayParam outputTypes() {
    return new StringArrayParam(this, "outputTypes", "the result's dtypes and shapes");
  }

  /** Declares each tensor of the result, for a file that records no shapes. */
  public TorchTransformer setOutputTypes(String... types) {
    return (TorchTransformer) set(outputTypes(), types);
  }

  public IntParam batchSize() {
    return new IntParam(this, "batchSize", "the most rows in one call", ParamValidators.gtEq(1));
  }

  /** Sets the most rows in one call of the model; 128 by default. */
  public TorchTransformer setBatchSize(int rows) {
    return (TorchTransformer) set(batchSize(), rows);
  }

  // A string would need a plain Param, whose constructors differ between releases of Spark 4.
  public BooleanParam keepInvalid() {
    return new BooleanParam(this, "keepInvalid", "whether an invalid row gives null results");
  }

  /** Sets whether a null or misshapen row gives null results, or an error, the default. */
  public TorchTransformer setKeepInvalid(boolean keep) {
    return (TorchTransformer) set(keepInvalid(), keep);
  }

  @Override
  public String uid() {
    return uid;
  }

  @Override
  public TorchTransformer copy(ParamMap extra) {
    TorchTransformer copy = new TorchTransformer(uid);
    copy.model = model;
    return copyValues(copy, extra);
  }

  @Override
  public StructType transformSchema(StructType schema) {
    return Binding.of(model().signature(), this, schema).appendTo(schema);
  }

  @Override
  public Dataset<Row> transform(Dataset<?> dataset) {
    Binding binding = Binding.of(model().signature(), this, dataset.schema());
    StructField[] fields = binding.appendTo(dataset.schema()).fields();
    int batchSize = Math.min((Integer) getOrDefault(batchSize()), binding.maxRows());
    if (batchSize > 1) {
      model.checkBatching(binding.inputs());
    }
    boolean keepInvalid = (Boolean) getOrDefault(keepInvalid());
    Broadcast<byte[]> bytes = model.broadcast(dataset.sparkSession().sparkContext());
    // It must not capture `this`, or each task would carry the model.
    MapPartitionsFunction<Row, Row> predict =
        rows -> {
          Module module = ModelFile.onExecutor(bytes, TaskContext.get().cpus());
          return new Predictions(rows, module, binding, batchSize, keepInvalid);
        };

    // An encoder drops the columns' metadata. Selecting by position restores it, for any names.
    StructType numbered = new StructType();
    Column[] columns = new Column[fields.length];
    for (int i = 0; i < fields.length; i++) {
      numbered = numbered.add("c" + i, fields[i].dataType(), fields[i].nullable());
      columns[i] = functions.col("c" + i).as(fields[i].name(), fields[i].metadata());
    }
    return dataset.toDF().mapPartitions(predict, Encoders.row(numbered)).select(columns);
  }

  @Override
  public MLWriter write() {
    byte[] bytes = model().bytes;
    return new MLWriter() {
      @Override
      public void saveImpl(String folder) {
        new DefaultParamsWriter(TorchTransformer.this).session(sparkSession()).saveImpl(folder);
        var file = new org.apache.hadoop.fs.Path(folder, "model");
        try (OutputStream out = file.getFileSystem(sc().hadoopConfiguration()).create(file)) {
          out.write(bytes);
        } catch (IOException e) {
          throw new UncheckedIOException(e);
        }
      }
    };
  }

  /** Returns the reader of saved transformers. A PipelineModel finds it by this name. */
  public static MLReader<TorchTransformer> read() {
    return new DefaultParamsReader<>() {
      @Override
      public TorchTransformer load(String folder) {
        TorchTransformer transformer = super.load(folder);
        var file = new org.apache.hadoop.fs.Path(folder, "model");
        try (InputStream in = file.getFileSystem(sc().hadoopConfiguration()).open(file)) {
          transformer.model = new ModelFile(in.readAllBytes());
        } catch (IOException e) {
          throw new UncheckedIOException(e);
        }
        return transformer;
      }
    };
  }

  /** Loads a transformer that was saved on its own. */
  public static TorchTransformer load(String folder) {
    return read().load(folder);
  }

  private ModelFile model() {
    if (model == null) {
      throw new IllegalStateException("this TorchTransformer has no model: call setModel");
    }
    return model;
  }
}
