<?xml version="1.0" encoding="UTF-8"?>
<!-- The parent does not list this module, so that building the library does not fetch Spark. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>

  <parent>
    <groupId>dev.torchlink</groupId>
    <artifactId>torchlink-build</artifactId>
    <version>${revision}</version>
  </parent>
  <artifactId>torchlink-spark</artifactId>
  <name>Torchlink for Spark</name>

  <dependencies>
    <dependency>
      <groupId>dev.torchlink</groupId>
      <artifactId>torchlink</artifactId>
      <version>${revision}</version>
      <scope>system</scope>
      <systemPath>${torchlink.build}/maven/torchlink/torchlink.jar</systemPath>
    </dependency>
    <dependency>
      <groupId>org.apache.spark</groupId>
      <artifactId>spark-mllib_2.13</artifactId>
      <version>${spark.version}</version>
      <scope>provided</scope>
    </dependency>
  </dependencies>

  <build>
    <resources>
      <resource>
        <directory>../..</directory>
        <targetPath>META-INF/licenses/torchlink</targetPath>
        <includes>
          <include>LICENSE</include>
        </includes>
      </resource>
    </resources>
    <plugins>
      <plugin>
        <artifactId>maven-compiler-plugin</artifactId>
        <configuration>
          <proc>none</proc>
          <compilerArgs combine.children="append">
            <!-- These two would report on Spark's jars. -->
            <arg>-Xlint:-path,-classfile</arg>
          </compilerArgs>
        </configuration>
      </plugin>
      <plugin>
        <artifactId>maven-javadoc-plugin</artifactId>
        <configuration>
          <!-- Spark's jars cannot go on a module path. -->
          <legacyMode>true</legacyMode>
        </configuration>
      </plugin>
    </plugins>
  </build>
</project>
