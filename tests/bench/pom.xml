<?xml version="1.0" encoding="UTF-8"?>
<!-- Only fetches the benchmarks' peers: one profile, and so one class path, for each. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>dev.torchlink</groupId>
  <artifactId>benchmark-peers</artifactId>
  <version>0</version>
  <packaging>pom</packaging>

  <build>
    <directory>${peer.folder}</directory>
    <plugins>
      <plugin>
        <artifactId>maven-dependency-plugin</artifactId>
        <version>3.8.1</version>
        <configuration>
          <outputFile>${peer.folder}/classpath</outputFile>
        </configuration>
      </plugin>
    </plugins>
  </build>

  <profiles>
    <profile>
      <id>onnxruntime</id>
      <dependencies>
        <dependency>
          <groupId>com.microsoft.onnxruntime</groupId>
          <artifactId>onnxruntime</artifactId>
          <version>1.29.0</version>
        </dependency>
      </dependencies>
    </profile>

    <profile>
      <id>djl</id>
      <dependencies>
        <dependency>
          <groupId>ai.djl.pytorch</groupId>
          <artifactId>pytorch-engine</artifactId>
          <version>0.36.0</version>
        </dependency>
        <dependency>
          <groupId>ai.djl.pytorch</groupId>
          <artifactId>pytorch-jni</artifactId>
          <version>2.7.1-0.36.0</version>
        </dependency>
        <dependency>
          <groupId>ai.djl.pytorch</groupId>
          <artifactId>pytorch-native-cpu</artifactId>
          <version>2.7.1</version>
          <classifier>linux-x86_64</classifier>
        </dependency>
        <dependency>
          <groupId>org.slf4j</groupId>
          <artifactId>slf4j-nop</artifactId>
          <version>2.0.17</version>
        </dependency>
      </dependencies>
    </profile>

    <profile>
      <id>javacpp</id>
      <dependencies>
        <dependency>
          <groupId>org.bytedeco</groupId>
          <artifactId>pytorch-platform</artifactId>
          <version>2.10.0-1.5.13</version>
        </dependency>
      </dependencies>
    </profile>
  </profiles>
</project>
