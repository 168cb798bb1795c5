package boot;

import dev.torchlink.Module;
import dev.torchlink.Tensor;
import java.io.IOException;
import java.io.InputStream;
import java.util.Arrays;
import org.springframework.boot.CommandLineRunner;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.SpringBootConfiguration;
import org.springframework.context.annotation.Bean;

/** A Spring Boot application whose model is a resource of its jar. */
@SpringBootConfiguration
public class Service {
  public static void main(String[] args) {
    SpringApplication.run(Service.class, args);
  }

  @Bean
  Module model() throws IOException {
    try (InputStream stream = Service.class.getResourceAsStream("/mlp.pt2")) {
      return Module.load(stream);
    }
  }

  @Bean
  CommandLineRunner predict(Module model) {
    return args -> {
      float[] ones = new float[64];
      Arrays.fill(ones, 1);
      try (Tensor input = Tensor.of(ones, 1, 64);
          Tensor output = model.forward(input)) {
        System.out.println("result " + output.toFloatArray()[0]);
      }
    };
  }
}
